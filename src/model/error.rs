/// Why a call to the API server did not succeed.
#[derive(thiserror::Error, Clone, Debug, PartialEq)]
pub enum ApiError {
    /// The server answered. `about` is the resource and the name that the answer concerns.
    #[error("{message}")]
    Refused { code: u16, message: String, about: Option<(String, String)> },
    #[error("cannot reach the API server: {0}")]
    Unreachable(String),
    /// The cluster changed under us, so it is worth another try.
    #[error("{0}")]
    Overtaken(&'static str),
    #[error("cannot authenticate to the API server: {0}")]
    Credentials(String),
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("the API server's answer could not be read: {0}")]
    Malformed(String),
    #[error("its answer broke off: {0}")]
    BrokeOff(String),
    #[error("this replica is no longer the leader")]
    NotLeader,
    #[error("its CRD serves no version")]
    NotServed,
    #[error("it was made, but the API server or a webhook changed {0}")]
    Altered(String),
    #[error("it was made, but has not become {0}")]
    Unmet(String),
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::Credentials(_) => Some(401),
            _ => None,
        }
    }

    fn message(&self) -> &str {
        match self {
            Self::Refused { message, .. } => message,
            _ => "",
        }
    }

    /// The admission webhook that failed or refused. Its refusal may carry any code.
    pub fn webhook(&self) -> Option<&str> {
        let after = |phrase| self.message().split_once(phrase)?.1.split('"').next();
        after("failed calling webhook \"").or_else(|| after("admission webhook \""))
    }

    /// The ValidatingAdmissionPolicy that refused.
    pub fn admission_policy(&self) -> Option<&str> {
        self.message().split_once("ValidatingAdmissionPolicy '")?.1.split('\'').next()
    }

    pub fn is_dead_webhook(&self) -> bool {
        self.message().contains("failed calling webhook \"")
    }

    pub fn is_failed_conversion(&self) -> bool {
        self.message().contains("conversion webhook for")
    }

    /// The API version and the kind whose conversion failed.
    pub fn unconverted_type(&self) -> Option<(&str, &str)> {
        let (api_version, rest) = self.message().split_once("conversion webhook for ")?.1.split_once(", Kind=")?;
        Some((api_version, rest.split(' ').next()?))
    }

    /// A 429 that concerns one kind, and not the server's load.
    pub fn is_cache_filling(&self) -> bool {
        self.message().contains("storage is (re)initializing")
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403) && self.webhook().is_none() && self.admission_policy().is_none()
    }

    /// The user and the verb, if it was for lack of a right. Admission forbids things too.
    pub fn unauthorized(&self) -> Option<(&str, &str)> {
        let (user, rest) = self.message().split_once("forbidden: User \"")?.1.split_once("\" cannot ")?;
        self.is_forbidden().then_some((user, rest.split(' ').next()?))
    }

    /// A precondition failed. A wrong UID in a patch is answered as invalid, not as a conflict.
    pub fn is_outdated(&self) -> bool {
        self.webhook().is_none()
            && (self.code() == Some(409) || (self.code() == Some(422) && self.message().contains("metadata.uid")))
    }

    /// This very object is absent, as opposed to its namespace or its kind.
    pub fn is_absent(&self, plural: &str, name: &str) -> bool {
        self.code() == Some(404) && self.is_about(plural, name)
    }

    /// This very object exists already. A quota that is being updated answers 409 too.
    pub fn is_present(&self, plural: &str, name: &str) -> bool {
        self.code() == Some(409) && self.is_about(plural, name)
    }

    fn is_about(&self, plural: &str, name: &str) -> bool {
        matches!(self, Self::Refused { about: Some(about), .. } if about.0 == plural && about.1 == name)
    }

    pub fn is_missing_namespace(&self) -> bool {
        matches!(self, Self::Refused { code: 404, about: Some(about), .. } if about.0 == "namespaces")
    }

    /// Whether the same call may well succeed in a moment.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Refused { code: 409, about: Some((resource, _)), .. } => resource == "resourcequotas",
            Self::Refused { code, .. } => {
                let is_about_the_body = self.is_failed_conversion() || self.message().contains("typed patch object");
                matches!(code, 429 | 500 | 502..=504) && self.webhook().is_none() && !is_about_the_body
            }
            Self::Unreachable(_) | Self::Overtaken(_) | Self::Timeout => true,
            _ => false,
        }
    }
}

impl From<serde_json::Error> for ApiError {
    /// Says where, not what: serde's own message can quote a secret value.
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(format!("unexpected JSON at column {}", error.column()))
    }
}
