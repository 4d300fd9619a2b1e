//! Decides who may ask. The page can set a shell hook, so a request that passes can run anything.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{self, HeaderName, HeaderValue};
use http::{HeaderMap, Method, StatusCode};
use sha2::{Digest, Sha256};
use uuid::Uuid;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const ALWAYS_SENT: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // Under `no-referrer`, a browser would send a form's Origin as `null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub(super) struct Guard {
    port: u16,
    token: String,
    session: String,
}

impl Guard {
    pub fn new(port: u16) -> Self {
        let secret = || Uuid::new_v4().simple().to_string();
        Self {
            port,
            token: secret(),
            session: secret(),
        }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    /// The answer to a request that gets no further.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let headers = request.headers();
        let Some(host) = only(headers, header::HOST).filter(|it| self.is_own_host(it)) else {
            let reason = "Shepherd answers only at 127.0.0.1 or localhost, on its own port.\n";
            return Some((StatusCode::FORBIDDEN, reason).into_response());
        };
        let is_reading = matches!(*request.method(), Method::GET | Method::HEAD);
        let token = (request.uri().query()).and_then(|it| it.strip_prefix("token="));
        if is_reading && token.is_some_and(|it| is_same(it, &self.token)) {
            return Some(self.welcome(headers));
        } else if !self.has_session(headers) {
            let reason = "Open the URL that `shepherd ui` printed, with its token. \
                          Each start of the server makes a new token.\n";
            return Some((StatusCode::FORBIDDEN, reason).into_response());
        }
        let origin = only(headers, header::ORIGIN).and_then(|it| it.strip_prefix("http://"));
        let reason = "Shepherd takes changes only from its own page.\n";
        (!is_reading && origin != Some(host))
            .then(|| (StatusCode::FORBIDDEN, reason).into_response())
    }

    /// Any other name could be a stranger's, resolved to loopback.
    fn is_own_host(&self, host: &str) -> bool {
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        matches!(name, "127.0.0.1" | "localhost") && port == self.port.to_string()
    }

    /// Cookies ignore ports, so the name keeps two servers apart.
    fn cookie_prefix(&self) -> String {
        format!("shepherd-{}=", self.port)
    }

    fn has_session(&self, headers: &HeaderMap) -> bool {
        let prefix = self.cookie_prefix();
        headers.get_all(header::COOKIE).iter().any(|line| {
            // Another program's cookie need not be ASCII.
            let line = String::from_utf8_lossy(line.as_bytes());
            (line
                .split(';')
                .filter_map(|it| it.trim().strip_prefix(&prefix)))
            .any(|it| is_same(it, &self.session))
        })
    }

    /// Sets the cookie, and takes the token out of the address bar.
    fn welcome(&self, headers: &HeaderMap) -> Response {
        let (prefix, session) = (self.cookie_prefix(), &self.session);
        let cookie = format!("{prefix}{session}; Path=/; HttpOnly; SameSite=Strict");
        let cookie = [(header::SET_COOKIE, cookie)];
        // After a link from another site, a redirect would not carry a strict cookie.
        match only(headers, HeaderName::from_static("sec-fetch-site")) {
            Some("cross-site") => (cookie, [(header::REFRESH, "0; url=/")], "").into_response(),
            _ => (StatusCode::SEE_OTHER, cookie, [(header::LOCATION, "/")]).into_response(),
        }
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.intercept(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    for (name, value) in ALWAYS_SENT {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A header that is given exactly once.
fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    let first = values.next().filter(|_| values.next().is_none());
    first?.to_str().ok()
}

/// The time that this takes says nothing of the secret.
fn is_same(given: &str, secret: &str) -> bool {
    Sha256::digest(given) == Sha256::digest(secret)
}
