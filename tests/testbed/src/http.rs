//! HTTP to the testbed's own servers.

use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::{Certificate, Client, RequestBuilder};

use crate::runtime;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A client that trusts only `ca_pem`, and uses no proxy.
pub(crate) fn client(ca_pem: Option<&str>) -> Result<Client> {
    let roots = ca_pem.map(|pem| Certificate::from_pem(pem.as_bytes())).transpose()?;
    Ok(Client::builder().tls_certs_only(roots).no_proxy().timeout(TIME_LIMIT).build()?)
}

/// The body of a successful reply.
pub(crate) async fn text(request: RequestBuilder) -> Result<String> {
    runtime::run(async move {
        let response = request.send().await?;
        let (status, path) = (response.status(), response.url().path().to_owned());
        let body = response.text().await?;
        ensure!(status.is_success(), "{path}: {status}: {}", body.trim());
        Ok(body)
    })
    .await
}
