//! Builds the HTTP request for each kind of call.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, header};
use kube::core::{
    ApiResource, DynamicObject, GroupVersionKind, Request, Resource,
    params::{
        DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, ValidationDirective, VersionMatch,
        WatchParams,
    },
};
use serde_json::Value;

use super::{Depth, FIELD_MANAGER, Query};
use crate::model::{ApiError, Kind, Object};

/// One request, which can be sent again. Its verb is an extension, as in the requests of kube's `Api`.
pub type Call = http::Request<Bytes>;

const JSON: &str = "application/json";
// Unlike kube's, these let an API that cannot send metadata alone send the whole object.
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const APPLY: &str = "application/apply-patch+yaml";

/// The server ends a watch after this long, so a silent connection is noticed soon after.
pub const WATCH_SECONDS: u32 = 240;

pub fn verb(call: &Call) -> &'static str {
    call.extensions().get::<&'static str>().copied().unwrap_or("other")
}

pub fn patience(call: &Call) -> Option<Duration> {
    call.extensions().get().copied()
}

pub fn is_watch(call: &Call) -> bool {
    verb(call) == "watch"
}

/// Asks for the answer at this depth.
pub fn at(depth: Depth, mut call: Call) -> Call {
    let accept = match depth {
        Depth::Whole | Depth::FieldOwners => JSON,
        Depth::Metadata if verb(&call) == "list" => METADATA_LIST,
        Depth::Metadata => METADATA,
    };
    call.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(accept));
    call
}

pub fn api_resource(kind: &Kind) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(&kind.group, &kind.version, &kind.kind), &kind.plural)
}

pub fn collection(kind: &Kind, namespace: Option<&str>) -> Result<Request, ApiError> {
    match namespace {
        _ if !kind.namespaced => Ok(Request::new(DynamicObject::url_path(&api_resource(kind), None))),
        // These would change the shape of the path.
        Some(namespace @ ("" | "." | "..")) => Err(bad_request(format!("a namespace may not be '{namespace}'"))),
        namespace => Ok(Request::new(DynamicObject::url_path(&api_resource(kind), namespace))),
    }
}

fn collection_of(object: &Object) -> Result<Request, ApiError> {
    collection(&object.kind, Some(&object.namespace))
}

/// What the server would answer to a call that cannot even be put into a URL.
fn bad_request(problem: impl ToString) -> ApiError {
    ApiError::Refused { code: 400, message: problem.to_string(), about: None }
}

fn finish(
    verb: &'static str,
    depth: Depth,
    built: Result<http::Request<Vec<u8>>, impl ToString>,
) -> Result<Call, ApiError> {
    let mut call = built.map_err(bad_request)?.map(Bytes::from);
    call.extensions_mut().insert(verb);
    Ok(at(depth, call))
}

pub fn discovery(path: &str) -> Result<Call, ApiError> {
    let mut call = finish("discovery", Depth::Whole, http::Request::get(path).body(Vec::new()))?;
    call.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(DISCOVERY));
    Ok(call)
}

pub fn review(path: &str, review: &Value) -> Result<Call, ApiError> {
    let reviews = Request::new(path);
    finish("review", Depth::Whole, reviews.create(&PostParams::default(), review.to_string().into()))
}

pub fn get(object: &Object) -> Result<Call, ApiError> {
    finish("get", Depth::Whole, collection_of(object)?.get(&object.name, &GetParams::default()))
}

pub fn list(query: &Query, continue_token: Option<String>) -> Result<Call, ApiError> {
    // A continue token carries the version on.
    let resource_version = if continue_token.is_none() { query.version.clone() } else { None };
    let params = ListParams {
        version_match: resource_version.as_ref().map(|_| VersionMatch::Exact),
        resource_version,
        field_selector: query.field_selector(),
        label_selector: query.labels.clone(),
        limit: Some(query.page_size()),
        continue_token,
        ..ListParams::default()
    };
    let mut call = finish("list", query.depth, collection(&query.kind, query.namespace.as_deref())?.list(&params))?;
    query.patience.map(|patience| call.extensions_mut().insert(patience));
    Ok(call)
}

pub fn watch(query: &Query, version: &str) -> Result<Call, ApiError> {
    let params = WatchParams {
        field_selector: query.field_selector(),
        label_selector: query.labels.clone(),
        timeout: Some(WATCH_SECONDS),
        bookmarks: false,
        send_initial_events: false,
    };
    finish("watch", query.depth, collection(&query.kind, query.namespace.as_deref())?.watch(&params, version))
}

pub fn create(kind: &Kind, namespace: Option<&str>, body: String) -> Result<Call, ApiError> {
    let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
    finish("create", Depth::Metadata, collection(kind, namespace)?.create(&params, body.into()))
}

/// kube has no parameter for the validation of a create.
pub fn create_strictly(object: &Object, body: String) -> Result<Call, ApiError> {
    let mut call = create(&object.kind, Some(&object.namespace), body)?;
    *call.uri_mut() = format!("{}&fieldValidation=Strict", call.uri()).parse().map_err(bad_request)?;
    Ok(call)
}

pub fn delete(object: &Object, params: &DeleteParams) -> Result<Call, ApiError> {
    finish("delete", Depth::Metadata, collection_of(object)?.delete(&object.name, params))
}

/// Sends `body` as it is, to the object or to its subresource.
pub fn patch(
    object: &Object,
    subresource: Option<&str>,
    content_type: &'static str,
    validation: ValidationDirective,
    body: String,
) -> Result<Call, ApiError> {
    let params = PatchParams { field_validation: Some(validation), ..PatchParams::apply(FIELD_MANAGER) };
    let (collection, placeholder) = (collection_of(object)?, Patch::Merge(()));
    let built = match subresource {
        Some(subresource) => collection.patch_subresource(subresource, &object.name, &params, &placeholder),
        None => collection.patch(&object.name, &params, &placeholder),
    };
    let mut call = finish("patch", Depth::Metadata, built)?.map(|_| Bytes::from(body));
    call.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    Ok(call)
}

pub fn rehearsed(mut call: Call) -> Result<Call, ApiError> {
    *call.uri_mut() = format!("{}&dryRun=All", call.uri()).parse().map_err(bad_request)?;
    Ok(call)
}

/// That subresource takes no patch.
pub fn finalize(namespace: &Object, body: String) -> Result<Call, ApiError> {
    let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
    let built = collection_of(namespace)?.replace_subresource("finalize", &namespace.name, &params, body.into());
    finish("update", Depth::Metadata, built)
}

pub fn force_apply(kind: &Kind, name: &str, body: &Value) -> Result<Call, ApiError> {
    let params = PatchParams::apply(FIELD_MANAGER).force();
    finish("patch", Depth::Metadata, collection(kind, None)?.patch(name, &params, &Patch::Apply(body)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::builtin;

    fn url_of(namespace: &str, name: &str) -> Option<String> {
        let object =
            Object { kind: builtin::secrets(), namespace: namespace.into(), name: name.into(), ..Object::default() };
        get(&object).ok().map(|call| call.uri().to_string())
    }

    #[test]
    fn an_odd_name_stays_one_segment() {
        for (name, segment) in [("a:b", "a:b"), ("a?b", "a%3Fb"), ("a b#é", "a%20b%23%C3%A9"), ("[a|b]", "[a|b]")] {
            assert_eq!(url_of("n", name), Some(format!("/api/v1/namespaces/n/secrets/{segment}")));
        }
        assert_eq!(url_of("n/x?", "a").as_deref(), Some("/api/v1/namespaces/n%2Fx%3F/secrets/a"));
    }

    #[test]
    fn a_name_that_no_object_can_have_is_not_sent() {
        for (namespace, name) in [("n", ""), ("n", ".."), ("n", "a/b"), ("n", "a%b"), ("", "a"), ("..", "a")] {
            assert_eq!(url_of(namespace, name), None, "{namespace}/{name}");
        }
    }

    #[test]
    fn a_list_by_name_escapes_the_selector() {
        let call = list(&Query::all(&builtin::secrets()).named("a,b=c&d%"), None).unwrap();
        assert!(call.uri().to_string().contains("fieldSelector=metadata.name%3Da%5C%2Cb%5C%3Dc%26d%25&"));
    }
}
