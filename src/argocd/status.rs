//! The gate's status. It holds no time of Greenlight's that moves at rest, and every list is bounded.

use std::collections::BTreeSet;

use super::{
    AppId, Memory,
    fault::Fault,
    memory::Proof,
    placement::{Environment, Placement, Seat},
};
use crate::{
    api::{ApplicationRef, ApplicationResource, ArgoCDCommitStatusStatus, SelectedApplication},
    model::Phase,
};

/// With these, a status stays well under the API server's limit of 1.5 MB.
const MAX_APPLICATIONS: usize = 2000;
const MAX_LOST: usize = 500;
const MAX_NOTICES: usize = 50;

impl From<&AppId> for ApplicationRef {
    fn from(id: &AppId) -> Self {
        Self { cluster_name: id.cluster.clone(), namespace: id.namespace.clone(), name: id.name.clone() }
    }
}

impl From<&ApplicationRef> for AppId {
    fn from(app: &ApplicationRef) -> Self {
        Self { cluster: app.cluster_name.clone(), namespace: app.namespace.clone(), name: app.name.clone() }
    }
}

pub(super) fn entry(
    environment: &Environment,
    seat: &Seat,
    fault: Option<Fault>,
    proof: Option<&Proof>,
) -> SelectedApplication {
    let facts = &seat.app.facts;
    let revision = seat.sources.first().and_then(|source| source.compared).filter(|_| facts.synced);
    SelectedApplication {
        application: seat.app.id().into(),
        environment: environment.target.name.into(),
        phase: fault.map_or(Phase::Success, Fault::phase),
        reason: fault.map(|fault| format!("{:?}", fault.reason())),
        sha: revision.map(|revision| environment.peel(revision).to_string()).unwrap_or_default(),
        last_transition_time: facts.health_since,
        proof: proof.map(Proof::save),
    }
}

pub(super) fn of(
    mut entries: Vec<SelectedApplication>,
    placement: &Placement,
    memory: &Memory,
) -> ArgoCDCommitStatusStatus {
    let passing = entries.iter().filter(|entry| entry.phase == Phase::Success).count();
    let healthy = format!("{passing}/{}", entries.len());
    let mut room_for_passing = MAX_APPLICATIONS.saturating_sub(entries.len() - passing);
    entries.retain(|entry| {
        entry.phase != Phase::Success || room_for_passing.checked_sub(1).map(|left| room_for_passing = left).is_some()
    });
    entries.truncate(MAX_APPLICATIONS);

    let mut listed = BTreeSet::new();
    let seats = placement.environments.iter().flat_map(|environment| &environment.seats);
    let seats: Vec<_> = seats.filter(|seat| listed.insert(seat.app.id())).collect();
    let resource =
        |seat: &Seat, name: &str| ApplicationResource { application: seat.app.id().into(), resource: name.into() };
    let lost_by = |seat: &Seat| memory.lost.get(seat.app.id());
    let lost = seats.iter().flat_map(|seat| lost_by(seat).into_iter().flatten().map(move |name| resource(seat, name)));
    let not_compared = seats.iter().filter(|seat| seat.own).flat_map(|seat| {
        let uncompared = seat.app.facts.oddities.iter().flat_map(|oddities| &oddities.uncompared);
        let harmless = uncompared.filter(move |item| lost_by(seat).is_none_or(|lost| !lost.contains(&item.name)));
        harmless.map(move |item| resource(seat, &item.name))
    });
    ArgoCDCommitStatusStatus {
        shared: Default::default(),
        healthy,
        applications_selected: entries,
        applications_unassigned: placement.unassigned.iter().take(MAX_NOTICES).map(|app| app.id().into()).collect(),
        resources_lost: lost.take(MAX_LOST).collect(),
        resources_not_compared: not_compared.take(MAX_NOTICES).collect(),
    }
}
