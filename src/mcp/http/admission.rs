//! Which requests get in. Host and Origin keep out web pages, and the token everyone else.

use std::net::{IpAddr, SocketAddr};

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use super::token::Token;

pub struct Admission {
    token: Token,
    names: Vec<String>,
    is_loopback_only: bool,
}

impl Admission {
    pub fn new<'a>(
        token: Token,
        names: impl Iterator<Item = &'a String>,
        local: SocketAddr,
    ) -> Self {
        // A port in a name is ignored: forwarding may change it on the way.
        let host = |name: &String| {
            name.trim().parse::<Authority>().ok().map(|name| name.host().to_owned())
        };
        Self {
            token,
            names: names.filter_map(host).collect(),
            is_loopback_only: local.ip().is_loopback(),
        }
    }

    pub fn refusal(&self, headers: &HeaderMap) -> Option<Response> {
        let host = only(headers, HOST).and_then(|host| host.parse::<Authority>().ok());
        // DNS rebinding needs a name. An address that reached us is one of ours, or forwarded to us.
        let is_ours =
            |host: &str| self.knows(host) || !self.is_loopback_only && address(host).is_some();
        if !host.is_some_and(|host| is_ours(host.host())) {
            let why =
                "This Host is not allowed. To allow it, start the server with --allow-host NAME.\n";
            return Some((StatusCode::FORBIDDEN, why).into_response());
        }
        let origin = only(headers, ORIGIN).and_then(|origin| origin.parse::<Uri>().ok());
        let is_known = |origin: Uri| {
            matches!(origin.scheme_str(), Some("http" | "https"))
                && origin.host().is_some_and(|host| self.knows(host))
        };
        if headers.contains_key(ORIGIN) && !origin.is_some_and(is_known) {
            return Some((StatusCode::FORBIDDEN, "This Origin is not allowed.\n").into_response());
        }
        let offered = only(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
        let offered = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer"));
        let (challenge, why) = match offered {
            Some((_, offered)) if self.token.is(offered.trim()) => return None,
            Some(_) => ("Bearer error=\"invalid_token\"", "The token is wrong.\n"),
            None => ("Bearer", "Send the server's token as \"Authorization: Bearer TOKEN\".\n"),
        };
        Some((StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, challenge)], why).into_response())
    }

    fn knows(&self, host: &str) -> bool {
        address(host).is_some_and(|address| address.is_loopback())
            || self
                .names
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|name| name.eq_ignore_ascii_case(host))
    }
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// A header that is given twice counts as not understood.
fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
