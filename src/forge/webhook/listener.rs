//! The webhook port. It may face the internet, so every request has a bounded share of time and memory.

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{HeaderValue, Method, Request, Response, StatusCode, header::ALLOW};
use http_body_util::BodyExt;
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::TcpListener,
    sync::{Semaphore, SemaphorePermit},
    task::JoinSet,
    time::{sleep, timeout},
};

use super::Delivery;

/// A push of a hundred commits is about 100 KiB. The poll finds what a larger delivery would have told.
pub(super) const MAX_BODY_BYTES: usize = 2 << 20;
/// For the bodies of all requests together.
const MAX_HELD_BYTES: usize = 2 * MAX_BODY_BYTES;
const MAX_HEADER_BYTES: usize = 16 << 10;
/// Further connections wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 128;
/// Hosts themselves give up after 5 to 10 s.
const HEADER_TIMEOUT: Duration = Duration::from_secs(3);
const BODY_TIMEOUT: Duration = Duration::from_secs(5);
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(15);
/// Accepting fails for as long as the process is out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_secs(1);

struct Refusal(StatusCode, String);

/// Hands each well-formed POST, on any path, to `deliver`, which answers whether it is properly signed. Never returns.
pub async fn serve(
    listener: TcpListener,
    deliver: impl Fn(Delivery) -> BoxFuture<'static, bool> + Clone + Send + Sync + 'static,
) {
    let memory = Arc::new(Semaphore::new(MAX_HELD_BYTES));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADER_BYTES).keep_alive(false);
    let mut connections = JoinSet::new();
    loop {
        let accepted = tokio::select! {
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a webhook connection");
                sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        let (memory, deliver) = (memory.clone(), deliver.clone());
        let service = service_fn(move |request| {
            let (memory, deliver) = (memory.clone(), deliver.clone());
            async move { Ok::<_, Infallible>(reply(receive(request, &memory, deliver).await)) }
        });
        connections.spawn(timeout(CONNECTION_TIMEOUT, http.serve_connection(TokioIo::new(stream), service)));
    }
}

async fn receive(
    request: Request<Incoming>,
    memory: &Semaphore,
    deliver: impl Fn(Delivery) -> BoxFuture<'static, bool>,
) -> Result<(), Refusal> {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "webhooks are sent with POST".into()));
    }
    let too_slow = |_| Refusal(StatusCode::REQUEST_TIMEOUT, format!("the body took more than {BODY_TIMEOUT:?}"));
    let (body, _held) = timeout(BODY_TIMEOUT, read(body, memory)).await.map_err(too_slow)??;
    let delivery = Delivery::parse(&head.headers, body).map_err(|why| Refusal(StatusCode::BAD_REQUEST, why.0))?;
    if deliver(delivery).await {
        Ok(())
    } else {
        Err(Refusal(StatusCode::UNAUTHORIZED, "the signature does not match the Secret's webhookSecret".into()))
    }
}

/// Memory is claimed as bytes arrive, so announcing a large body and sending none takes nothing from others.
async fn read(mut body: Incoming, memory: &Semaphore) -> Result<(Bytes, SemaphorePermit<'_>), Refusal> {
    let claim = |bytes: usize| {
        let permit = u32::try_from(bytes).ok().and_then(|bytes| memory.try_acquire_many(bytes).ok());
        permit.ok_or_else(|| Refusal(StatusCode::SERVICE_UNAVAILABLE, "too many deliveries at once".into()))
    };
    let (mut bytes, mut held) = (Vec::new(), claim(0)?);
    loop {
        if body.size_hint().lower().saturating_add(bytes.len() as u64) > MAX_BODY_BYTES as u64 {
            return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("the limit is {MAX_BODY_BYTES} bytes")));
        }
        let Some(frame) = body.frame().await else { return Ok((bytes.into(), held)) };
        let frame = frame.map_err(|error| Refusal(StatusCode::BAD_REQUEST, error.to_string()))?;
        if let Some(chunk) = frame.data_ref() {
            held.merge(claim(chunk.len())?);
            bytes.extend_from_slice(chunk);
        }
    }
}

fn reply(outcome: Result<(), Refusal>) -> Response<String> {
    let (status, text) = match outcome {
        Ok(()) => (StatusCode::NO_CONTENT, String::new()),
        Err(Refusal(status, why)) => {
            tracing::debug!(%status, why, "refused a webhook");
            (status, why + "\n")
        }
    };
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
    response.headers_mut().insert(http::header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}
