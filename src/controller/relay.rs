//! Takes a webhook delivery to the engine that acts: this process's, or the leader's.

use std::time::Duration;

use http::{HeaderValue, StatusCode};
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::{
    driver::Inbox,
    role::{Role, Roles},
};
use crate::forge::webhook::Delivery;

/// Marks a delivery that a standby has passed on, so that none goes round in a circle.
const RELAYED: &str = "x-greenlight-relayed";
/// Less than hosts wait for an answer.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY_GAP: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Relay {
    inbox: Inbox,
    role: Roles,
    client: reqwest::Client,
}

impl Relay {
    pub fn new(inbox: Inbox, role: Roles) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder().tls_certs_only([]).no_proxy();
        Ok(Self { inbox, role, client: client.redirect(reqwest::redirect::Policy::none()).build()? })
    }

    /// Returns whether it is properly signed. One that finds no leader is not lost either: a new leader begins by
    /// reading every repository.
    pub async fn deliver(self, delivery: Delivery) -> bool {
        if matches!(*self.role.borrow(), Role::Leader(_)) {
            return self.inbox.deliver(delivery).await;
        }
        let (mut headers, body) = delivery.into_request();
        if headers.insert(RELAYED, HeaderValue::from_static("1")).is_some() {
            return true;
        }
        let pass_on = async {
            loop {
                let Role::Standby(Some(leader)) = self.role.borrow().clone() else { return true };
                let request = self.client.post(format!("http://{leader}/")).headers(headers.clone()).body(body.clone());
                match request.send().await.map(|reply| reply.status()) {
                    Ok(status) if !status.is_server_error() => return status != StatusCode::UNAUTHORIZED,
                    _ => sleep(RETRY_GAP).await,
                }
            }
        };
        timeout(PATIENCE, pass_on).await.unwrap_or_else(|_| {
            warn!("cannot pass a webhook on to the leader; the change will be found by a poll");
            true
        })
    }
}
