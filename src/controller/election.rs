//! Leader election on a Lease. Every write names the version that it read, and each side goes by its own clock.

use std::time::Duration;

use anyhow::{Context, anyhow};
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use kube::{Api, Client, ResourceExt, api::PostParams};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};
use tracing::{info, warn};

use super::{cluster, role::Role};

/// A standby takes a Lease that it has seen unchanged for this long.
const LEASE_DURATION: Duration = Duration::from_secs(15);
/// A leader acts for this long after it began a renewal that worked. The rest is for calls that are under way.
const TERM: Duration = Duration::from_secs(10);
const RENEW_GAP: Duration = Duration::from_secs(2);
const LOOK_GAP: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);
const ADDRESS_ANNOTATION: &str = "promoter.argoproj.io/webhook-address";

#[derive(Clone)]
pub struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    address: Option<String>,
}

/// The Lease as a standby last saw it change.
struct Sighting {
    version: Option<String>,
    free_at: Instant,
}

impl Election {
    pub fn new(client: Client, instance_id: Option<&str>, address: Option<String>) -> Self {
        // A host name alone would make two processes on one machine both leaders.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "greenlight".into());
        let identity = format!("{host}_{}_{:016x}", std::process::id(), fastrand::u64(..));
        Self { leases: Api::default_namespaced(client), name: lease_name(instance_id), identity, address }
    }

    /// Returns once this process leads.
    pub async fn win(&self, role: &watch::Sender<Role>) -> Lease {
        info!(lease = self.name, identity = self.identity, "standing by");
        if self.address.is_none() {
            warn!("standbys cannot pass webhooks to this replica; set --advertise-address");
        }
        let (mut sighting, mut has_warned) = (None, false);
        loop {
            let began = Instant::now();
            match timeout(REQUEST_TIMEOUT, self.bid(&mut sighting, role)).await.unwrap_or_else(|late| Err(late.into()))
            {
                Ok(Some(lease)) => {
                    info!(lease = self.name, "leading");
                    role.send_replace(Role::Leader(Some(began + TERM)));
                    return lease;
                }
                Ok(None) => has_warned = false,
                Err(error) if !std::mem::replace(&mut has_warned, true) => {
                    let cause = error.downcast_ref().map_or_else(|| error.to_string(), cluster::cause);
                    warn!(lease = self.name, "cannot read or take the Lease: {cause}");
                }
                Err(_) => {}
            }
            sleep(LOOK_GAP).await;
        }
    }

    /// Returns why this process no longer leads.
    pub async fn keep(&self, lease: Lease, role: &watch::Sender<Role>) -> anyhow::Error {
        let (mut held, mut cause) = (Some(lease), anyhow!("the process was held up"));
        loop {
            let Role::Leader(Some(until)) = *role.borrow() else { return cause };
            sleep_until(until.min(Instant::now() + if held.is_some() { RENEW_GAP } else { LOOK_GAP })).await;
            let began = Instant::now();
            if began >= until {
                return cause.context(format!("cannot renew the Lease {} in time", self.name));
            }
            match timeout_at(until.min(began + REQUEST_TIMEOUT), self.renew(held.take())).await {
                Ok(Ok(Some(lease))) if role.send_if_modified(|role| role.extend(began + TERM)) => held = Some(lease),
                Ok(Ok(Some(_))) => cause = anyhow!("the process was held up"),
                Ok(Ok(None)) => return anyhow!("another process holds the Lease {}", self.name),
                Ok(Err(error)) => cause = anyhow!(cluster::cause(&error)),
                Err(_) => cause = anyhow!("the API server does not answer"),
            }
        }
    }

    /// Lets a standby take over at once. Call it only when this process has stopped acting.
    pub async fn release(&self) {
        let release = async {
            // A renewal that was dropped on its way can still land between the read and the write.
            while let Some(mut lease) = self.leases.get_opt(&self.name).await?.filter(|lease| self.holds(lease)) {
                lease.spec.get_or_insert_default().holder_identity = None;
                lease.annotations_mut().remove(ADDRESS_ANNOTATION);
                match self.leases.replace(&self.name, &PostParams::default(), &lease).await {
                    Err(error) if is_race(&error) => {}
                    written => return written.map(drop),
                }
            }
            Ok(())
        };
        if let Err(error) = timeout(RELEASE_TIMEOUT, release).await.context("no answer").and_then(|done| Ok(done?)) {
            warn!(lease = self.name, "cannot release the Lease: {error:#}");
        }
    }

    async fn bid(&self, sighting: &mut Option<Sighting>, role: &watch::Sender<Role>) -> anyhow::Result<Option<Lease>> {
        let lease = self.leases.get_opt(&self.name).await?;
        let address = lease.as_ref().and_then(|lease| lease.annotations().get(ADDRESS_ANNOTATION).cloned());
        role.send_replace(Role::Standby(address));
        let (version, now) = (lease.as_ref().and_then(Lease::resource_version), Instant::now());
        if sighting.as_ref().is_none_or(|seen| seen.version != version) {
            // The holder of a Lease that was deleted does not know it yet.
            let is_taken =
                lease.as_ref().map_or(sighting.is_some(), |lease| holder(lease).is_some() && !self.holds(lease));
            *sighting = Some(Sighting { version, free_at: if is_taken { now + LEASE_DURATION } else { now } });
        }
        if sighting.as_ref().is_some_and(|seen| now < seen.free_at) {
            return Ok(None);
        }
        match self.write(lease).await {
            Err(error) if is_race(&error) => Ok(None),
            written => Ok(Some(written?)),
        }
    }

    /// Nothing, if another holds it.
    async fn renew(&self, held: Option<Lease>) -> kube::Result<Option<Lease>> {
        let lease = if held.is_some() { held } else { self.leases.get_opt(&self.name).await? };
        if lease.as_ref().is_some_and(|lease| !self.holds(lease)) {
            return Ok(None);
        }
        self.write(lease).await.map(Some)
    }

    async fn write(&self, stored: Option<Lease>) -> kube::Result<Lease> {
        let (exists, mut lease, now) = (stored.is_some(), stored.unwrap_or_default(), MicroTime(Timestamp::now()));
        let is_new_term = !self.holds(&lease);
        lease.metadata.name = Some(self.name.clone());
        lease.annotations_mut().remove(ADDRESS_ANNOTATION);
        lease.annotations_mut().extend(self.address.clone().map(|address| (ADDRESS_ANNOTATION.into(), address)));
        let spec = lease.spec.get_or_insert_default();
        if is_new_term {
            spec.holder_identity = Some(self.identity.clone());
            spec.lease_duration_seconds = LEASE_DURATION.as_secs().try_into().ok();
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
            spec.acquire_time = Some(now.clone());
        }
        spec.renew_time = Some(now);
        let params = PostParams::default();
        if exists {
            self.leases.replace(&self.name, &params, &lease).await
        } else {
            self.leases.create(&params, &lease).await
        }
    }

    fn holds(&self, lease: &Lease) -> bool {
        holder(lease) == Some(&self.identity)
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}

fn is_race(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(refusal) if refusal.code == 409)
}

/// An instanceID may have capitals, dots and underscores where the name of an object may not.
fn lease_name(instance_id: Option<&str>) -> String {
    let Some(id) = instance_id else { return "greenlight".into() };
    format!("greenlight-{}", id.to_lowercase().replace(['_', '.'], "-"))
}
