//! Whether GitOps Promoter is still running.

use chrono::{DateTime, Utc};
use k8s_openapi::api::coordination::v1::Lease;

pub const NAME: &str = "b21a50c7.argoproj.io";

/// Who holds the lease, in words. Nobody holds one that was released or has expired.
pub fn holder(lease: &Lease, now: DateTime<Utc>) -> Option<String> {
    let spec = lease.spec.as_ref()?;
    let holder = spec.holder_identity.as_deref().filter(|holder| !holder.is_empty())?;
    let renewed = spec.renew_time.as_ref().or(spec.acquire_time.as_ref())?.0.as_second();
    let namespace = lease.metadata.namespace.as_deref().unwrap_or_default();
    (now.timestamp() <= renewed.saturating_add(spec.lease_duration_seconds?.into()))
        .then(|| format!("{holder:?} holds the lease {namespace}/{NAME}"))
}
