//! Writes series straight from our own state, so that none is stored twice or outlives its object.

use std::{collections::BTreeMap, fmt};

use prometheus_client::{
    encoding::{DescriptorEncoder, EncodeCounterValue, EncodeLabelSet, EncodeMetric, NoLabelSet},
    metrics::{MetricType, histogram::Histogram},
};

/// How many hosts, and how many names of environments, get series of their own.
pub const MAX_LABEL_VALUES: usize = 50;
const OVERFLOW: &str = "(other)";
pub const NO_LABELS: [(&str, &str); 0] = [];

/// The entry for a label's value, or the one that all values past the limit share.
pub fn bounded<'a, T: Default>(entries: &'a mut BTreeMap<String, T>, value: &str) -> &'a mut T {
    let has_room = entries.len() < MAX_LABEL_VALUES || entries.contains_key(value);
    entries.entry(if has_room { value } else { OVERFLOW }.into()).or_default()
}

pub fn is_overflow(value: &str) -> bool {
    value == OVERFLOW
}

pub struct Page<'a>(pub DescriptorEncoder<'a>);

impl Page<'_> {
    pub fn gauges<L: EncodeLabelSet>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (L, u64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        series.into_iter().try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
    }

    /// The encoder adds `_total` to the name.
    pub fn counters<L: EncodeLabelSet, V: EncodeCounterValue>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (L, V)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        series.into_iter().try_for_each(|(labels, value)| {
            family.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(&value, None)
        })
    }

    pub fn histograms<'h, L: EncodeLabelSet>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (L, &'h Histogram)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Histogram)?;
        series.into_iter().try_for_each(|(labels, histogram)| histogram.encode(family.encode_family(&labels)?))
    }
}
