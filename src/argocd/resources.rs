//! Resources that Argo CD lists and does not compare, though the app says Synced.
//!
//! Most are harmless: children that copied their parent's tracking annotation. But a resource whose API group moved
//! can drop out of the comparison too, and then git no longer governs it. A sync result under the other group tells
//! the two apart.

use super::{app::digest, wire::Resource};

/// The resources of an app that a verdict or the status may name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Oddities {
    /// The first whose sync status is Unknown.
    pub unknown: Option<Box<str>>,
    /// Those that are no hook and have no sync status.
    pub uncompared: Vec<Uncompared>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Uncompared {
    pub name: Box<str>,
    key: Key,
    /// A sync applied it under another group.
    pub moved: bool,
}

impl Oddities {
    pub fn of(listed: &[Resource], applied: &Applied) -> Option<Box<Self>> {
        let with_status = |status| listed.iter().filter(move |item| !*item.hook && item.status.get() == status);
        let uncompared = with_status("").map(|item| Uncompared { name: name(item), key: Key::of(item), moved: false });
        let mut oddities = Self { unknown: with_status("Unknown").next().map(name), uncompared: uncompared.collect() };
        oddities.find_moved(applied);
        (oddities.unknown.is_some() || !oddities.uncompared.is_empty()).then(|| Box::new(oddities))
    }

    pub fn find_moved(&mut self, applied: &Applied) {
        for resource in &mut self.uncompared {
            resource.moved = applied.under_another_group(resource.key);
        }
    }
}

/// As kubectl spells it: `Ingress.networking.k8s.io shop/web`.
fn name(resource: &Resource) -> Box<str> {
    let group = resource.group.filled().map(|group| format!(".{group}")).unwrap_or_default();
    let namespace = resource.namespace.filled().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{}{group} {namespace}{}", resource.kind.get(), resource.name.get()).into()
}

/// A resource's identity as digests, each 0 for empty text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    kind_and_name: u32,
    namespace: u32,
    group: u32,
}

impl Key {
    fn of(resource: &Resource) -> Self {
        let short = |parts: &[&str]| digest(parts) as u32;
        Self {
            kind_and_name: short(&[resource.kind.get(), resource.name.get()]),
            namespace: resource.namespace.filled().map_or(0, |namespace| short(&[namespace])),
            group: resource.group.filled().map_or(0, |group| short(&[group])),
        }
    }
}

/// What syncs have applied. It is carried from version to version, because Argo CD can clear a sync's result for the
/// next sync before it writes the comparison that shows a resource lost.
#[derive(Clone, Debug, Default)]
pub(super) struct Applied {
    /// Sorted.
    keys: Box<[Key]>,
    /// The kinds and names in this version's list of resources, sorted. Needed only until [`Self::inherit`].
    listed: Box<[u32]>,
}

impl Applied {
    pub fn of(result: &[Resource], listed: &[Resource]) -> Self {
        let listed = listed.iter().map(|resource| Key::of(resource).kind_and_name);
        Self { keys: sorted(result.iter().map(Key::of)), listed: sorted(listed) }
    }

    /// Adds what earlier syncs applied. Where the list of resources can be trusted, those that left it are forgotten.
    pub fn inherit(&mut self, earlier: Option<&Self>, trust_list: bool) {
        let listed = std::mem::take(&mut self.listed);
        let earlier = earlier.into_iter().flat_map(|earlier| &earlier.keys);
        let kept = earlier.filter(|key| !trust_list || listed.binary_search(&key.kind_and_name).is_ok());
        self.keys = sorted(self.keys.iter().chain(kept).copied());
    }

    fn under_another_group(&self, resource: Key) -> bool {
        let start = self.keys.partition_point(|key| key.kind_and_name < resource.kind_and_name);
        let mut namesakes = self.keys.iter().skip(start).take_while(|key| key.kind_and_name == resource.kind_and_name);
        // A sync's result gives cluster-scoped resources the destination's namespace.
        namesakes.any(|key| key.group != resource.group && [0, key.namespace].contains(&resource.namespace))
    }
}

fn sorted<T: Ord + Copy>(items: impl Iterator<Item = T>) -> Box<[T]> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.dedup();
    items.as_slice().into()
}
