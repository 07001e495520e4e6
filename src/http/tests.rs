use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use super::*;

/// A request to a server that gives one reply and hangs up.
async fn request_answered_with(reply: &'static str) -> RequestBuilder {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/path?secret=query", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        assert_ne!(stream.read(&mut [0; 4096]).await.unwrap(), 0);
        stream.write_all(reply.as_bytes()).await.unwrap();
    });
    client(None).unwrap().post(url).basic_auth("bot", Some("hunter2"))
}

async fn failure(reply: &'static str) -> HostError {
    let read = async { body(success(send(request_answered_with(reply).await).await?).await?, 8).await };
    read.await.unwrap_err()
}

#[tokio::test]
async fn a_refusal_names_the_call_and_repeats_no_credential() {
    let error = failure("HTTP/1.1 401 No\r\n\r\n{\"message\": \"unknown: hunter2, Ym90Omh1bnRlcjI=\"}").await;
    assert_eq!(error.fault, HostFault::Denied);
    assert!(error.detail.starts_with("POST http://127.0.0.1:"), "{error}");
    assert!(error.detail.ends_with("/path: 401 Unauthorized: unknown: ***, ***"), "{error}");
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let error = failure("HTTP/1.1 301 Moved\r\nLocation: /new?token=x\r\n\r\n").await;
    assert_eq!(error.fault, HostFault::Refused);
    assert!(error.detail.ends_with("may have moved or been renamed (to /new)"), "{error}");
}

#[tokio::test]
async fn a_reply_that_is_too_long_is_refused_and_a_broken_one_is_uncertain() {
    assert_eq!(failure("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n").await.fault, HostFault::Refused);
    assert_eq!(failure("HTTP/1.1 200 OK\r\n\r\n123456789").await.fault, HostFault::Refused);
    assert_eq!(failure("HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n1234").await.fault, HostFault::Unreachable);
    assert_eq!(failure("").await.fault, HostFault::Unreachable);
}

#[test]
fn a_status_and_its_headers_choose_the_fault() {
    let wait = |seconds| HostFault::RateLimited(Duration::from_secs(seconds));
    let reset = ("x-ratelimit-reset", "90");
    for (status, headers, message, expected) in [
        (403, &[("x-ratelimit-remaining", "12"), reset][..], "Not accessible", HostFault::Denied),
        (403, &[("x-ratelimit-remaining", "0"), reset], "", wait(90)),
        (403, &[("x-ratelimit-remaining", "0"), reset, ("date", "Thu, 01 Jan 1970 00:01:00 GMT")], "", wait(30)),
        (403, &[], "You have exceeded a secondary rate limit", wait(60)),
        (429, &[("retry-after", "Thu, 01 Jan 1970 00:00:20 GMT")], "", wait(20)),
        (429, &[("retry-after", "0")], "", wait(1)),
        (429, &[("retry-after", "99999999999")], "", wait(3600)),
        (429, &[("retry-after", "soon")], "", wait(60)),
        (502, &[], "", HostFault::Unreachable),
        (422, &[], "", HostFault::Refused),
    ] {
        let map = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let status = StatusCode::from_u16(status).unwrap();
        assert_eq!(fault(status, &map, message, DateTime::UNIX_EPOCH), expected, "{status} {headers:?}");
    }
}

#[test]
fn a_ca_that_is_no_certificate_is_named_and_a_blank_one_is_none() {
    for pem in ["text", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"] {
        assert!(client(Some(pem.as_bytes())).unwrap_err().0.contains("ca.crt"));
    }
    assert!(client(Some(b"\r\n")).is_ok());
}
