//! What strategies and CommitStatuses on one repository need to know of each other.

use std::{collections::BTreeMap, sync::Arc};

use super::key::{Key, Relation};
use crate::{
    gate::{Question, Report},
    model::{CloneUrl, RepoPath, Sha},
    promotion::{Environment, Pipeline, Rival},
};

/// A branch, and a folder of it.
type Plot = (CloneUrl, String, RepoPath);

#[derive(Default)]
pub struct Neighbours {
    plots: Relation<Plot>,
    commits: Relation<Sha>,
    strategies: BTreeMap<Key, Presence>,
    reported: Relation<Sha>,
    reports: BTreeMap<Key, Placed>,
}

/// A report with its repository. One whose repository cannot be found counts on its commit in any.
pub type Placed = (Option<CloneUrl>, Arc<Report>);

/// A strategy whose credentials have been seen to work, so one without access cannot get in another's way.
pub struct Presence {
    pub url: CloneUrl,
    pub pipeline: Arc<Pipeline>,
    /// Each environment's commit and proposal.
    pub commits: Vec<Sha>,
    /// Commit, key and environment.
    pub questions: Vec<(Sha, String, String)>,
}

impl Neighbours {
    /// Returns the other strategies that this concerns.
    pub fn set_strategy(&mut self, key: &Key, presence: Option<Presence>) -> Vec<Key> {
        let plots = presence.iter().flat_map(|it| it.pipeline.environments.iter().map(|env| plot(&it.url, env)));
        let commits = presence.iter().flat_map(|it| it.commits.iter().copied());
        let (plots, mut commits) = (self.plots.set(key, plots), self.commits.set(key, commits));
        if self.strategies.get(key).map(|it| &it.questions) != presence.as_ref().map(|it| &it.questions) {
            commits.extend(self.commits.things(key).cloned());
        }
        match presence {
            Some(presence) => self.strategies.insert(key.clone(), presence),
            None => self.strategies.remove(key),
        };
        let reported = commits.iter().filter(|commit| self.reported.objects(commit).next().is_some());
        let askers = reported.flat_map(|commit| self.commits.objects(commit));
        let rivals = plots.iter().flat_map(|plot| self.overlapping(plot)).map(|(_, rival)| rival);
        askers.chain(rivals).filter(|&other| other != key).cloned().collect()
    }

    /// Returns the strategies that this concerns.
    pub fn set_report(&mut self, key: &Key, report: Option<Placed>) -> Vec<Key> {
        let mut commits = self.reported.set(key, report.as_ref().map(|(_, report)| report.sha));
        if self.reports.get(key) != report.as_ref() {
            commits.extend(self.reported.things(key).cloned());
        }
        match report {
            Some(report) => self.reports.insert(key.clone(), report),
            None => self.reports.remove(key),
        };
        commits.iter().flat_map(|commit| self.commits.objects(commit)).cloned().collect()
    }

    /// The reports on a strategy's commits.
    pub fn reports_for(&self, strategy: &Key, url: &CloneUrl) -> Vec<Arc<Report>> {
        let keys = self.commits.things(strategy).flat_map(|commit| self.reported.objects(commit));
        let here = keys
            .filter_map(|key| self.reports.get(key))
            .filter(|(place, _)| place.as_ref().is_none_or(|place| place == url));
        here.map(|(_, report)| report.clone()).collect()
    }

    pub fn fits_another(&self, strategy: &Key, url: &CloneUrl, report: &Report) -> bool {
        let others = self.commits.objects(&report.sha).filter(|&other| other != strategy);
        others.filter_map(|other| self.strategies.get(other)).any(|other| {
            let mut questions = other.questions.iter().map(|(sha, key, environment)| Question {
                key,
                sha: *sha,
                strategy: &other.pipeline.name,
                environment,
            });
            other.url == *url
                && other.pipeline.trusts(&report.namespace)
                && questions.any(|question| question.fits(report))
        })
    }

    pub fn rival(&self, strategy: &Key, url: &CloneUrl, env: &Environment) -> Option<Rival> {
        let plot = plot(url, env);
        let rivals = self.overlapping(&plot).filter(|(_, other)| *other != strategy);
        rivals.max_by_key(|(path, _)| !path.is_root()).map(|(path, other)| Rival { strategy: other.path(), path })
    }

    /// Who holds this folder, one inside it or one around it.
    fn overlapping<'a>(&'a self, (url, branch, root): &'a Plot) -> impl Iterator<Item = (RepoPath, &'a Key)> {
        let alike = self.plots.from((url.clone(), branch.clone(), root.clone()));
        let alike = alike.take_while(move |((other_url, other_branch, path), _)| {
            other_url == url && other_branch == branch && path.as_bytes().starts_with(root.as_bytes())
        });
        let inside =
            alike.filter(move |((.., path), _)| root.contains(path)).map(|((.., path), key)| (path.clone(), key));
        let around = std::iter::successors(root.parent(), RepoPath::parent).flat_map(move |path| {
            self.plots.objects(&(url.clone(), branch.clone(), path.clone())).map(move |key| (path.clone(), key))
        });
        inside.chain(around)
    }
}

fn plot(url: &CloneUrl, env: &Environment) -> Plot {
    (url.clone(), env.branch.short().into(), env.scope.root.clone())
}
