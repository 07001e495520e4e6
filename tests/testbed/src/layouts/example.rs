//! A file of `config/layouts`, fitted to a project.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{Project, cluster::documents};

/// As written, except that each gate selects this project's Applications, and settles in a second.
pub struct Example<'a> {
    project: &'a Project,
    objects: Vec<Value>,
}

impl<'a> Example<'a> {
    pub fn read(project: &'a Project, yaml: &str) -> Result<Example<'a>> {
        let mut objects = documents(yaml)?;
        for gate in objects.iter_mut().filter(|object| object["kind"] == "ArgoCDCommitStatus") {
            gate["spec"]["applicationSelector"]["matchLabels"]["project"] = json!(project.namespace);
            gate["spec"]["settleTime"] = json!("1s");
        }
        Ok(Example { project, objects })
    }

    /// The spec of its first object of this kind.
    pub fn spec(&mut self, kind: &str) -> Result<&mut Value> {
        let object = self.objects.iter_mut().find(|object| object["kind"] == kind);
        Ok(&mut object.with_context(|| format!("the example has no {kind}"))?["spec"])
    }

    pub async fn apply(self) -> Result<()> {
        for object in self.objects {
            self.project.apply_object(object).await?;
        }
        Ok(())
    }
}
