//! A published table of models' scores, which the person may import as routing's prior.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::settings::{Environment, ModelName};
use crate::sys::files;
use crate::text;
use crate::usage::prices;

/// Epoch AI's headings, and plain ones.
const MODEL_HEADINGS: [&str; 2] = ["model version", "model"];
const SCORE_HEADINGS: [&str; 2] = ["mean_score", "score"];

#[derive(Serialize, Deserialize)]
pub struct ScoreTable {
    #[serde(flatten)]
    pub credit: ScoreCredit,
    /// Each model's share of tasks solved, from 0 to 1.
    pub scores: BTreeMap<String, f64>,
}

#[derive(Serialize, Deserialize)]
pub struct ScoreCredit {
    pub source: String,
    pub licence: String,
    pub date: String,
}

impl ScoreTable {
    /// A model that is listed at several dates or efforts gets their mean.
    pub fn parse(source: &str, credit: ScoreCredit) -> Result<Self> {
        let mut reader =
            csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(source.as_bytes());
        let unreadable = |error: csv::Error| Error::new(error.to_string());
        let headings = reader.headers().map_err(unreadable)?.clone();
        let column = |names: [&str; 2]| {
            let find = |name: &&str| headings.iter().position(|it| it.eq_ignore_ascii_case(name));
            names.iter().find_map(find).ok_or_else(|| {
                Error::new(format!("it has no column `{}` or `{}`", names[0], names[1]))
            })
        };
        let (model, score) = (column(MODEL_HEADINGS)?, column(SCORE_HEADINGS)?);
        let mut sums = BTreeMap::<String, (f64, f64)>::new();
        for row in reader.records() {
            let row = row.map_err(unreadable)?;
            let cell = |column| row.get(column).filter(|it| !it.is_empty());
            let Some((model, score)) = cell(model).zip(cell(score)) else { continue };
            let share = match score.strip_suffix('%') {
                Some(percent) => percent.trim().parse().map(|it: f64| it / 100.0),
                None => score.parse(),
            };
            let share = share.ok().filter(|it| (0.0..=1.0).contains(it)).ok_or_else(|| {
                let line = row.position().map_or(0, csv::Position::line);
                let score = text::headline(score, 20).unwrap_or_default();
                Error::new(format!("`{score}` on line {line} is not a share, such as 0.62 or 62%"))
            })?;
            let (sum, count) = sums.entry(family(model)).or_default();
            (*sum, *count) = (*sum + share, *count + 1.0);
        }
        if sums.is_empty() {
            return Err(Error::new("it has no row with a model and a score"));
        }
        let scores = sums.into_iter().map(|(model, (sum, count))| (model, sum / count)).collect();
        Ok(Self { credit, scores })
    }

    pub fn load(environment: &Environment) -> Result<Option<Self>> {
        let path = file(environment)?;
        let parse = |bytes: Vec<u8>| {
            toml_edit::de::from_str(&text::decode(&bytes)).map_err(|error| {
                Error::new(format!("cannot read `{}`: {}", path.display(), error.message()))
                    .hint("import the table again, or drop it with `huddle models forget`")
            })
        };
        files::if_present(fs_err::read(&path))?.map(parse).transpose()
    }

    pub fn save(&self, environment: &Environment) -> Result<()> {
        let text =
            toml_edit::ser::to_string_pretty(self).map_err(|it| Error::new(it.to_string()))?;
        files::create_private_folder(environment.data_folder()?)?;
        files::replace(&file(environment)?, text.as_bytes())
    }

    /// Says whether there was one.
    pub fn forget(environment: &Environment) -> Result<bool> {
        Ok(files::if_present(fs_err::remove_file(file(environment)?))?.is_some())
    }

    pub fn of(&self, model: &ModelName) -> Option<f64> {
        self.scores.get(&family(model.as_str())).copied()
    }
}

/// `gpt-5` of `openai/gpt-5-2025-08-07_high`.
fn family(model: &str) -> String {
    let name = model.rsplit('/').next().and_then(|it| it.split('_').next()).unwrap_or(model);
    prices::undated(name).to_lowercase()
}

fn file(environment: &Environment) -> Result<PathBuf> {
    Ok(environment.data_folder()?.join("model-scores.toml"))
}
