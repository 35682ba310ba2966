//! A story as one HTML page, with a lane for each session. It has no script and loads nothing.

use serde_json::json;

use super::{Moment, totals};
use crate::error::{Error, Result};
use crate::ids::SessionName;

pub fn render(project: &str, moments: &[Moment]) -> Result<String> {
    let mut lanes: Vec<&SessionName> = Vec::new();
    let mut rows = Vec::new();
    for moment in moments {
        let lane = lanes.iter().position(|name| **name == moment.who).unwrap_or(lanes.len());
        lanes.extend((lane == lanes.len()).then_some(&moment.who));
        let clock = moment.at.clock_since(moments[0].at);
        rows.push(json!({"lane": lane, "clock": clock, "kind": moment.kind, "text": moment.text}));
    }
    let facts =
        json!({"project": project, "totals": totals(moments), "lanes": lanes, "rows": rows});
    // Its name ends in `.html`, which is what makes every value be escaped.
    minijinja::Environment::new()
        .render_named_str("story.html", include_str!("story.html"), minijinja::value::Serde(&facts))
        .map_err(|error| Error::new("cannot make the page").cause(error))
}
