//! Prints pull requests and checks as the git host reports them, each once.

use std::{collections::BTreeSet, convert::Infallible, time::Duration};

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use testbed::{
    State, Status,
    layouts::{ENVIRONMENTS, Layout, Service},
};

const PAUSE: Duration = Duration::from_millis(300);

pub struct Narrator<'a> {
    service: &'a Service,
    told: BTreeSet<Topic>,
    has_colour: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Opened(u64),
    Ended(u64),
    /// A commit, and the number of a posting on it.
    Check(String, u64),
}

struct Line {
    topic: Topic,
    word: &'static str,
    colour: AnsiColor,
    text: String,
}

impl<'a> Narrator<'a> {
    pub fn new(service: &'a Service) -> Self {
        let has_colour = std::io::IsTerminal::is_terminal(&std::io::stdout()) && std::env::var_os("NO_COLOR").is_none();
        Self { service, told: BTreeSet::new(), has_colour }
    }

    /// Reports what the host shows while `events` run, then what each environment has.
    pub async fn chapter(&mut self, title: &str, events: impl Future<Output = Result<()>>) -> Result<()> {
        let bold = self.style(Style::new().bold());
        println!("\n{bold}{title}{bold:#}\n");
        tokio::select! {
            outcome = events => outcome?,
            Err(error) = self.follow() => return Err(error),
        }
        self.catch_up().await?;
        let mut images = Vec::new();
        for environment in ENVIRONMENTS {
            let image = self.service.image(environment).await?;
            images.push(format!("{environment} {}", image.rsplit(':').next().unwrap_or_default()));
        }
        println!("\n  Now: {}", images.join(", "));
        Ok(())
    }

    async fn follow(&mut self) -> Result<Infallible> {
        loop {
            tokio::time::sleep(PAUSE).await;
            self.catch_up().await?;
        }
    }

    /// Reads the last environment first and prints it last, so that no effect is told before its cause.
    async fn catch_up(&mut self) -> Result<()> {
        let mut news = Vec::new();
        for environment in ENVIRONMENTS.into_iter().rev() {
            news.push((environment, self.read(environment).await?));
        }
        for (environment, lines) in news.into_iter().rev() {
            for Line { topic, word, colour, text } in lines {
                if self.told.insert(topic) {
                    let style = self.style(colour.on_default());
                    println!("  {environment:<8} {style}{word:<8}{style:#} {text}");
                }
            }
        }
        Ok(())
    }

    async fn read(&self, environment: &str) -> Result<Vec<Line>> {
        let (layout, commit) = (self.service.layout, self.service.commit(environment).await?);
        let mut lines = Vec::new();
        for pull in self.service.pulls(environment).await? {
            let number = pull.number;
            if self.told.contains(&Topic::Ended(number)) {
                continue;
            }
            let text = format!("#{number} {}", pull.title);
            lines.push(Line { topic: Topic::Opened(number), word: "opened", colour: AnsiColor::Blue, text });
            let place = format!("#{number}");
            lines.extend(self.checks(&pull.head.sha, &layout.required_check(environment), &place).await?);
            if !pull.is_open() {
                let by = if layout == Layout::PullRequests { ", by a person" } else { "" };
                let (word, text) =
                    (if pull.merged { "merged" } else { "closed" }, format!("#{number} {}{by}", pull.title));
                lines.push(Line { topic: Topic::Ended(number), word, colour: AnsiColor::Magenta, text });
            }
        }
        lines.extend(self.checks(&commit, &layout.check_name(environment), &format!("{commit:.7}")).await?);
        Ok(lines)
    }

    async fn checks(&self, commit: &str, name: &str, place: &str) -> Result<Vec<Line>> {
        let line = |status: Status| {
            let (word, colour) = match status.state {
                State::Success => ("success", AnsiColor::Green),
                State::Pending => ("pending", AnsiColor::Yellow),
                _ => ("failure", AnsiColor::Red),
            };
            let text = format!("{place} {name}: {}", status.description);
            Line { topic: Topic::Check(commit.to_owned(), status.id), word, colour, text }
        };
        let postings = self.service.project.repository.status_history(commit).await?;
        Ok(postings.into_iter().filter(|status| status.context == name).map(line).collect())
    }

    fn style(&self, style: Style) -> Style {
        if self.has_colour { style } else { Style::new() }
    }
}
