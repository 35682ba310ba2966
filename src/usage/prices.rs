//! What tokens cost, for agents that do not say.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::agents::headless::Tokens;
use crate::settings::{Dollars, Price};

pub static TABLE: LazyLock<PriceTable> =
    LazyLock::new(|| toml_edit::de::from_str(include_str!("prices.toml")).unwrap_or_default());

#[derive(Default, Deserialize)]
pub struct PriceTable {
    pub date: String,
    models: BTreeMap<String, Price>,
}

/// By the person's `own` prices, or else the table's. `None` is unknown.
pub fn estimate(model: &str, tokens: Tokens, own: &BTreeMap<String, Price>) -> Option<Dollars> {
    // `claude-haiku-4-5-20251001` is `claude-haiku-4-5`, but `gpt-5-mini` is not `gpt-5`.
    let undated = model.rsplit_once("-20").map_or(model, |(name, _)| name);
    let mut known =
        [own, &TABLE.models].into_iter().flat_map(|it| [it.get(model), it.get(undated)]);
    let Price { input, cache_read, cache_write, output } = *known.find_map(|price| price)?;
    let parts = [
        (tokens.input, input),
        (tokens.cache_read, cache_read.unwrap_or(input)),
        (tokens.cache_write, cache_write.unwrap_or(input)),
        (tokens.output, output),
    ];
    #[expect(clippy::cast_precision_loss, reason = "a count of tokens is far below 2^52")]
    let cost = parts.iter().map(|(count, price)| *count as f64 * price.0 / 1e6).sum();
    (tokens.total() > 0).then_some(Dollars(cost))
}
