//! Gates that a third party answers with CommitStatus objects.

use crate::{
    api::{
        CommitStatus,
        common::{ENVIRONMENT_LABEL, KEY_LABEL, STRATEGY_LABEL},
        label_value,
    },
    model::{Blocker, Check, Phase, Reason, Sha, Verdict},
};

/// The longest name that every host takes.
const MAX_NAME_CHARS: usize = 255;

/// A CommitStatus, checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub namespace: String,
    pub object: String,
    pub sha: Sha,
    /// The check's name on the host.
    pub name: String,
    pub check: Check,
    pub key: Option<String>,
    strategy: Option<String>,
    environment: Option<String>,
}

impl Report {
    pub fn parse(status: &CommitStatus) -> Result<Self, Blocker> {
        let (meta, spec) = (&status.metadata, &status.spec);
        let label = |name| meta.labels.as_ref()?.get(name).filter(|value| !value.is_empty()).cloned();
        Ok(Self {
            namespace: meta.namespace.clone().unwrap_or_default(),
            object: meta.name.clone().unwrap_or_default(),
            sha: spec.sha.parse::<Sha>().map_err(|fault| invalid("spec.sha", fault.0))?,
            name: spec.name.trim().into(),
            check: Check::new(spec.phase, &spec.description, spec.url.as_deref()),
            key: label(KEY_LABEL),
            strategy: label(STRATEGY_LABEL),
            environment: label(ENVIRONMENT_LABEL),
        })
    }

    /// Why no host would take it. It still answers its key.
    pub fn unpostable(&self) -> Option<Blocker> {
        let fits = (1..=MAX_NAME_CHARS).contains(&self.name.chars().count());
        (!fits).then(|| invalid("spec.name", format!("a check's name has 1 to {MAX_NAME_CHARS} characters")))
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.key.as_ref().is_some_and(|label| names(label, key))
    }

    /// Whether no label of it names another strategy or environment.
    pub fn could_be_for(&self, strategy: &str, environment: &str) -> bool {
        let allows = |label: &Option<String>, name| label.as_ref().is_none_or(|label| names(label, name));
        allows(&self.strategy, strategy) && allows(&self.environment, environment)
    }
}

fn invalid(field: &str, fault: String) -> Blocker {
    Blocker::new(Reason::InvalidSpec, field, format!("{field}: {fault}"), "Correct the field")
}

/// A label cannot hold every name, so it may also be the name's label form.
fn names(label: &str, name: &str) -> bool {
    label == name || label == label_value(name)
}

/// "Does this commit pass this key, for this environment?"
pub struct Question<'a> {
    pub key: &'a str,
    pub sha: Sha,
    pub strategy: &'a str,
    pub environment: &'a str,
}

impl Question<'_> {
    pub fn fits(&self, report: &Report) -> bool {
        report.sha == self.sha && report.has_key(self.key) && report.could_be_for(self.strategy, self.environment)
    }

    /// `reports` are the trusted ones. `is_contested` tells whether a report also fits another environment's question.
    pub fn answer<'r>(
        &self,
        reports: impl Iterator<Item = &'r Report>,
        is_contested: impl Fn(&Report) -> bool,
    ) -> Verdict {
        let (contested, clear): (Vec<_>, Vec<_>) =
            reports.filter(|report| self.fits(report)).partition(|report| is_contested(report));
        // What may be meant for another proves nothing here, yet may be meant for us: it can only count against.
        let against = contested.iter().filter(|report| report.check.phase != Phase::Success);
        let unclear = contested.first().filter(|_| clear.is_empty()).map(|report| self.ambiguous(report));
        let verdicts = clear.iter().chain(against).map(|report| self.verdict(report));
        super::worst(unclear.into_iter().chain(verdicts)).unwrap_or_else(|| self.unreported())
    }

    fn verdict(&self, report: &Report) -> Verdict {
        let (key, object) = (self.key, format!("CommitStatus {}/{}", report.namespace, report.object));
        let said = Some(&report.check.description)
            .filter(|text| !text.is_empty())
            .map(|text| format!(": {text}"))
            .unwrap_or_default();
        let blocker = match report.check.phase {
            Phase::Success => None,
            Phase::Pending => Some((
                Reason::GatePending,
                format!("{key} is pending{said}"),
                format!("Wait until {object} is success"),
            )),
            Phase::Failure => Some((
                Reason::GateFailed,
                format!("{key} failed{said}"),
                format!("Push a fix, or run again what writes {object}"),
            )),
        };
        let blockers = blocker.map(|(reason, message, remedy)| Blocker::new(reason, key, message, remedy));
        Verdict { check: report.check.clone(), blockers: blockers.into_iter().collect(), resumed: false }
    }

    fn ambiguous(&self, report: &Report) -> Verdict {
        let (key, sha) = (self.key, self.sha.short());
        Verdict::pending(Blocker::new(
            Reason::GateAmbiguous,
            key,
            format!(
                "Several environments need {key} on {sha}, and CommitStatus {} does not say which it means",
                report.object
            ),
            format!(
                "Label it {STRATEGY_LABEL}={} and {ENVIRONMENT_LABEL}={}",
                label_value(self.strategy),
                label_value(self.environment)
            ),
        ))
    }

    fn unreported(&self) -> Verdict {
        let (key, sha) = (self.key, self.sha);
        Verdict::pending(Blocker::new(
            Reason::GateNotReported,
            key,
            format!("Nothing has reported {key} on {}", sha.short()),
            format!(
                "Create a gate with this key, or a CommitStatus labelled {KEY_LABEL}={} for {sha} in the strategy's namespace or one of its trustedNamespaces",
                label_value(key)
            ),
        ))
    }
}
