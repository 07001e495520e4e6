//! The forms of GitHub's replies: refusals, rate limits, pages and ETags.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::{
    Json,
    extract::Query,
    http::{
        HeaderValue, StatusCode,
        header::{ETAG, IF_NONE_MATCH, LINK},
        request::Parts,
    },
    response::{IntoResponse, Response},
};
use chrono::Utc;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

const DEFAULT_PAGE_SIZE: usize = 30;
const MAX_PAGE_SIZE: usize = 100;

pub(super) type Reply = Result<Response, Refusal>;

#[derive(Debug)]
pub(super) struct Refusal(StatusCode, Value);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(self.1)).into_response()
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Refusal {
        refuse(StatusCode::INTERNAL_SERVER_ERROR, &format!("{error:#}"))
    }
}

pub(super) fn refuse(status: StatusCode, message: &str) -> Refusal {
    Refusal(status, json!({"message": message}))
}

pub(super) fn not_found() -> Refusal {
    refuse(StatusCode::NOT_FOUND, "Not Found")
}

pub(super) fn invalid(problem: &str) -> Refusal {
    let body = json!({"message": "Validation Failed", "errors": [{"code": "custom", "message": problem}]});
    Refusal(StatusCode::UNPROCESSABLE_ENTITY, body)
}

pub(super) fn validate(holds: bool, problem: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(invalid(problem)) }
}

pub(super) fn validate_length(field: &str, text: Option<&str>, limit: usize) -> Result<(), Refusal> {
    let problem = format!("{field} is too long (maximum is {limit} characters)");
    validate(text.unwrap_or_default().chars().count() <= limit, &problem)
}

pub(super) fn created(body: impl serde::Serialize) -> Reply {
    Ok((StatusCode::CREATED, Json(body)).into_response())
}

pub(super) fn ok(body: impl serde::Serialize) -> Reply {
    Ok(Json(body).into_response())
}

/// Each asks for a wait of this many seconds.
#[derive(Clone, Copy, Debug)]
pub enum RateLimit {
    /// 403, with the time at which the quota is reset.
    Primary(u32),
    /// 429, with `Retry-After`.
    Secondary(u32),
}

impl IntoResponse for RateLimit {
    fn into_response(self) -> Response {
        match self {
            RateLimit::Primary(seconds) => {
                let now = Utc::now();
                let headers = [
                    ("date", now.format("%a, %d %b %Y %T GMT").to_string()),
                    ("x-ratelimit-remaining", "0".to_owned()),
                    ("x-ratelimit-reset", (now.timestamp() + i64::from(seconds)).to_string()),
                ];
                (headers, refuse(StatusCode::FORBIDDEN, "API rate limit exceeded")).into_response()
            }
            RateLimit::Secondary(seconds) => {
                let refusal = refuse(StatusCode::TOO_MANY_REQUESTS, "You have exceeded a secondary rate limit");
                ([("retry-after", seconds.to_string())], refusal).into_response()
            }
        }
    }
}

pub(super) struct Call {
    pub head: Parts,
    pub body: axum::body::Bytes,
}

impl Call {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_json::from_slice(&self.body).map_err(|error| invalid(&error.to_string()))
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        Query::try_from_uri(&self.head.uri).map(|query| query.0).map_err(|error| invalid(&error.to_string()))
    }

    /// The page of `items` that was asked for, as `wrap` presents it. Its ETag covers that page alone.
    pub fn page<T>(&self, items: &[T], wrap: impl Fn(&[T]) -> Value) -> Reply {
        #[derive(Deserialize)]
        struct Paging {
            page: Option<usize>,
            per_page: Option<usize>,
        }
        let Paging { page, per_page } = self.query()?;
        let (number, size) = (page.unwrap_or(1).max(1), per_page.unwrap_or(DEFAULT_PAGE_SIZE).clamp(1, MAX_PAGE_SIZE));
        let body = wrap(items.chunks(size).nth(number - 1).unwrap_or_default());
        let mut hasher = DefaultHasher::new();
        body.hash(&mut hasher);
        let etag = format!("W/\"{:x}\"", hasher.finish());
        if self.header(IF_NONE_MATCH.as_str()) == Some(&etag) {
            return Ok(StatusCode::NOT_MODIFIED.into_response());
        }
        let mut response = ([(ETAG, etag)], Json(body)).into_response();
        if number < items.len().div_ceil(size) {
            let others = self.head.uri.query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("page="));
            let (host, path) = (self.header("host").unwrap_or_default(), self.head.uri.path());
            let query = others.collect::<Vec<_>>().join("&");
            let link = format!("<https://{host}{path}?{query}&page={}>; rel=\"next\"", number + 1);
            response.headers_mut().insert(LINK, HeaderValue::try_from(link).map_err(anyhow::Error::from)?);
        }
        Ok(response)
    }
}
