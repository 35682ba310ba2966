//! `huddle models`

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::table;
use super::terminal::Terminal;
use crate::agents::{self, Agent};
use crate::crew::{self, Unavailable};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::routing::scores::{ScoreCredit, ScoreTable};
use crate::routing::{self, Catalogue, CatalogueEntry};
use crate::settings::{Dollars, Environment, ModelName, Settings, Tier};
use crate::text;
use crate::usage::prices;

/// List the models that agents can be launched with, and their tiers and prices
#[derive(clap::Args)]
pub struct ModelsArgs {
    #[command(subcommand)]
    action: Option<ModelsAction>,
}

#[derive(clap::Subcommand)]
enum ModelsAction {
    /// Take routing's prior from a published table of scores, in place of the tiers
    Import {
        /// A CSV file with the columns `model` and `score`, or Epoch AI's `Model version` and `mean_score`
        file: PathBuf,
        /// The table's open licence, such as CC-BY-4.0
        #[arg(long, alias = "license", value_name = "NAME")]
        licence: String,
        /// When it was published
        #[arg(long, value_name = "YYYY-MM-DD")]
        date: jiff::civil::Date,
        /// Who is to be credited [default: the file's name]
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
    },
    /// Drop the imported table
    Forget,
}

impl ModelsArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let environment = Environment::read();
        match self.action {
            Some(ModelsAction::Import { file, licence, date, source }) => {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                let [source, licence] =
                    [source.as_deref().unwrap_or(&name), &licence].map(|it| text::headline(it, 80));
                let (source, licence) = source.zip(licence).ok_or_else(|| {
                    Error::misuse("the source or the licence is empty")
                        .hint("give both as the table's publisher does")
                })?;
                import(
                    &file,
                    ScoreCredit { source, licence, date: date.to_string() },
                    &environment,
                )?;
            }
            Some(ModelsAction::Forget) if ScoreTable::forget(&environment)? => {
                terminal.tell(["Dropped the imported scores".to_owned()]);
            }
            _ => {}
        }
        list(&environment, terminal)
    }
}

fn import(file: &Path, credit: ScoreCredit, environment: &Environment) -> Result<()> {
    let table =
        ScoreTable::parse(&text::decode(&fs_err::read(file)?), credit).map_err(|error| {
            Error::new(format!("cannot import `{}`: {}", file.display(), error.message))
                .detail("nothing was changed")
                .hint("give a CSV file with a heading line, such as `model,score`")
        })?;
    table.save(environment)
}

fn list(environment: &Environment, terminal: &Terminal) -> Result<()> {
    let settings = match Repo::discover(&super::cwd()?) {
        Ok(repo) => Settings::load(&repo, environment),
        Err(_) => Settings::load_own(environment),
    };
    terminal.warn(&settings.problems);
    terminal.warn(routing::require_known_agents(&settings).err().as_slice());
    let scores = ScoreTable::load(environment)?;
    let of_agent = |agent: &&'static dyn Agent| {
        let (unavailable, scores) = (crew::unavailability(*agent, &settings), scores.as_ref());
        Catalogue(&settings)
            .of(*agent)
            .into_iter()
            .map(move |it| ModelJson::new(it, unavailable, scores))
    };
    let models: Vec<_> = agents::ALL.iter().flat_map(of_agent).collect();
    let rows: Vec<_> = models.iter().map(ModelJson::row).collect();
    let score = if scores.is_some() { "score" } else { "" };
    let lines =
        table::lines(["agent", "model", "tier", "input", "output", "availability", score], &rows);
    let credit = scores.as_ref().map(|it| &it.credit);
    terminal
        .report(&ModelsJson { models, prices_date: &prices::TABLE.date, scores: credit }, lines);
    terminal.hint(&format!(
        "prices are for a million tokens: your `prices`, or those of {}",
        prices::TABLE.date
    ));
    if let Some(ScoreTable { credit: ScoreCredit { source, licence, date }, scores }) = &scores {
        let count = text::count(scores.len(), "model");
        terminal.hint(&format!("scores for {count} are from {source}, of {date}, under {licence}"));
    }
    Ok(())
}

#[derive(Serialize)]
struct ModelsJson<'a> {
    models: Vec<ModelJson>,
    prices_date: &'a str,
    scores: Option<&'a ScoreCredit>,
}

#[derive(Serialize)]
struct ModelJson {
    agent: &'static str,
    model: Option<ModelName>,
    tier: Tier,
    input: Option<Dollars>,
    output: Option<Dollars>,
    availability: &'static str,
    /// Whether Huddle has been run with the real agent.
    verified: bool,
    score: Option<f64>,
}

impl ModelJson {
    fn new(
        entry: CatalogueEntry,
        unavailable: Option<Unavailable>,
        scores: Option<&ScoreTable>,
    ) -> Self {
        let CatalogueEntry { choice, tier, price } = entry;
        Self {
            agent: choice.agent.id(),
            score: scores.zip(choice.model.as_ref()).and_then(|(table, model)| table.of(model)),
            model: choice.model,
            tier,
            input: price.map(|it| it.input),
            output: price.map(|it| it.output),
            availability: match unavailable {
                None => "ready",
                Some(Unavailable::SignedOut) => "signed_out",
                Some(_) => "not_installed",
            },
            verified: choice.agent.profile().is_verified,
        }
    }

    fn row(&self) -> [String; 7] {
        let price = |price: Option<Dollars>| price.map_or("?".to_owned(), |it| it.to_string());
        [
            self.agent.to_owned(),
            self.model.as_ref().map_or("(its default)".to_owned(), ToString::to_string),
            self.tier.to_string(),
            price(self.input),
            price(self.output),
            self.availability.replace('_', " ") + if self.verified { "" } else { "; never run" },
            self.score.map(table::percent).unwrap_or_default(),
        ]
    }
}
