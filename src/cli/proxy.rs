//! Which proxy reaches the cluster. kube's own choice differs from kubectl's.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// `stated` is the kubeconfig's `proxy-url`, and `ambient` is `HTTPS_PROXY`, which `environment` may waive.
pub fn choose(server: &Uri, stated: Option<Uri>, ambient: Option<Uri>, environment: &Matcher) -> Option<Uri> {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    if is_loopback || environment.intercept(server).is_none() { stated } else { stated.or(ambient) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kubeconfigs_proxy_reaches_loopback_and_exempt_domains() {
        let [stated, ambient] = ["http://stated:1", "http://ambient:1"].map(Uri::from_static);
        let environment = Matcher::builder().https(ambient.to_string()).no("example.com").build_lossy();
        let choice = |server, stated| choose(&Uri::from_static(server), stated, Some(ambient.clone()), &environment);

        assert_eq!(choice("https://example.org", None), Some(ambient.clone()));
        for server in ["https://127.0.0.1:6443", "https://[::1]:6443", "https://localhost", "https://api.example.com"] {
            assert_eq!(choice(server, None), None, "{server}");
            assert_eq!(choice(server, Some(stated.clone())), Some(stated.clone()), "{server}");
        }
    }
}
