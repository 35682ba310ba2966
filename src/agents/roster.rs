//! Which agents the person wants: those that are installed, unless they have said otherwise.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{ALL, Agent};
use crate::error::{Error, Result};
use crate::settings::{AnyCase, Environment};
use crate::sys::files;
use crate::text;

#[derive(Default, Serialize, Deserialize)]
pub struct Roster(BTreeMap<String, AnyCase<Choice>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    Use,
    Skip,
}

impl Roster {
    pub fn load() -> Result<Self> {
        let path = file()?;
        let source = text::decode(&files::if_present(fs_err::read(&path))?.unwrap_or_default());
        toml_edit::de::from_str(&source).map_err(|error| {
            Error::new(format!("cannot read `{}`: {}", path.display(), error.message()))
                .hint("fix it or delete it; each line is like `codex = \"use\"`, or \"skip\"")
        })
    }

    pub fn choice(&self, agent: &dyn Agent) -> Option<Choice> {
        self.0
            .iter()
            .find(|(id, _)| id.eq_ignore_ascii_case(agent.id()))
            .map(|(_, choice)| choice.0)
    }

    pub fn wants(&self, agent: &dyn Agent) -> bool {
        self.choice(agent).map_or_else(|| agent.profile().find().is_some(), |it| it == Choice::Use)
    }

    pub fn wanted(&self) -> Vec<&'static dyn Agent> {
        ALL.iter().copied().filter(|agent| self.wants(*agent)).collect()
    }

    pub fn choose(&mut self, agent: &dyn Agent, choice: Choice) -> Result<()> {
        self.0.retain(|id, _| !id.eq_ignore_ascii_case(agent.id()));
        self.0.insert(agent.id().to_owned(), AnyCase(choice));
        let text =
            toml_edit::ser::to_string(self).map_err(|error| Error::new(error.to_string()))?;
        files::replace(&file()?, text.as_bytes())
    }
}

fn file() -> Result<PathBuf> {
    Ok(Environment::read().config_folder()?.join("agents.toml"))
}
