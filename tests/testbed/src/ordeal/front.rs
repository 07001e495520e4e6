//! A proxy between the controller and the API server, which can make every watch expire.
//!
//! It ends each watch as a time-out would, keeps the next one waiting, and passes it on with a resource version that
//! is long gone. The 410 is the API server's own.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Result, ensure};
use axum::body::Body;
use futures::{StreamExt, TryStreamExt};
use hyper::{
    Request, Response,
    body::Incoming,
    header::{ACCEPT, CONTENT_TYPE},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::{net::TcpListener, sync::Notify, task::JoinSet};

use crate::{
    Cluster,
    runtime::{Task, lock},
    wait::{PATIENCE, within},
};

/// Events of this span reach the controller only if it lists again.
const GAP: Duration = Duration::from_secs(4);
const MAX_BODY_BYTES: usize = 4 << 20;

pub(super) struct Front {
    shared: Arc<Shared>,
    _server: Task,
}

struct Shared {
    api_server: kube::Client,
    expiry: Notify,
    /// The paths of the watches that were ended, and have not been resumed yet.
    ended: Mutex<Vec<String>>,
    /// The paths of those that the API server has refused as too old.
    refused: Mutex<Vec<String>>,
}

impl Front {
    /// Points the controller's kubeconfig here, for its next start.
    pub(super) fn insert(cluster: &Cluster) -> Result<Front> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let kubeconfig = json!({
            "current-context": "front",
            "clusters": [{"name": "front", "cluster": {"server": format!("http://{}", listener.local_addr()?)}}],
            "contexts": [{"name": "front", "context": {"cluster": "front", "namespace": "default"}}],
        });
        fs::write(cluster.controller_kubeconfig(), kubeconfig.to_string())?;
        let (expiry, ended, refused) = Default::default();
        let shared = Arc::new(Shared { api_server: cluster.objects.client(), expiry, ended, refused });
        Ok(Front { _server: Task::spawn(serve(listener, shared.clone())), shared })
    }

    /// Returns once the watch on Applications has been refused, and every other has been resumed.
    pub(super) async fn expire_watches(&self) -> Result<()> {
        let Shared { expiry, ended, refused, .. } = &*self.shared;
        lock(refused).clear();
        expiry.notify_waiters();
        within(PATIENCE, "the watches to expire", async || {
            let (ended, refused) = (lock(ended).clone(), lock(refused).clone());
            let is_done = ended.is_empty() && refused.iter().any(|path| path.ends_with("/applications"));
            ensure!(is_done, "not resumed: {ended:?}, refused: {refused:?}");
            Ok(())
        })
        .await
    }
}

async fn serve(listener: std::net::TcpListener, shared: Arc<Shared>) {
    let listener = TcpListener::from_std(listener).expect("the testbed's runtime has I/O");
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let shared = shared.clone();
        let service = service_fn(move |request| forward(shared.clone(), request));
        connections
            .spawn(async move { drop(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await) });
    }
}

/// An error drops the connection, as an API server that dies does.
async fn forward(shared: Arc<Shared>, request: Request<Incoming>) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let (path, mut query) = (head.uri.path().to_owned(), head.uri.query().unwrap_or_default().to_owned());
    let is_watch = query.contains("watch=true");
    if is_watch && shared.resumes(&path) {
        tokio::time::sleep(GAP).await;
        let others = query.split('&').filter(|pair| !pair.starts_with("resourceVersion="));
        query = others.chain(["resourceVersion=1"]).collect::<Vec<_>>().join("&");
    }
    let mut onward = Request::builder().method(head.method).uri(format!("{path}?{query}"));
    for name in [ACCEPT, CONTENT_TYPE] {
        if let Some(value) = head.headers.get(&name) {
            onward = onward.header(name, value);
        }
    }
    let body = axum::body::to_bytes(Body::new(body), MAX_BODY_BYTES).await?;
    let reply = shared.api_server.send(onward.body(body.into())?).await?.map(Body::new);
    Ok(if is_watch { reply.map(|events| shared.until_expiry(path, events)) } else { reply })
}

impl Shared {
    /// Whether a watch on this path takes up one that was ended.
    fn resumes(&self, path: &str) -> bool {
        let mut ended = lock(&self.ended);
        ended.iter().position(|it| it == path).map(|index| ended.remove(index)).is_some()
    }

    fn until_expiry(self: Arc<Self>, path: String, events: Body) -> Body {
        let (shared, watched) = (self.clone(), path.clone());
        let events = events.into_data_stream().inspect_ok(move |event| {
            if String::from_utf8_lossy(event).contains(r#""code":410"#) {
                lock(&shared.refused).push(watched.clone());
            }
        });
        Body::from_stream(events.take_until(async move {
            self.expiry.notified().await;
            lock(&self.ended).push(path);
        }))
    }
}
