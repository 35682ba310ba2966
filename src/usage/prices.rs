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

/// What a write to the cache costs if it is kept for an hour, as a multiple of the price of input.
const LONG_CACHE_WRITE_FACTOR: f64 = 2.0;

/// What a budget takes a model to cost if it has no price: no model of the catalogue is dearer.
pub const CAUTIOUS: Price = Price {
    input: Dollars(10.0),
    cache_read: Some(Dollars(1.0)),
    cache_write: Some(Dollars(12.5)),
    output: Dollars(50.0),
};

/// `None` is unknown.
pub fn estimate(model: &str, tokens: Tokens, own: &BTreeMap<String, Price>) -> Option<Dollars> {
    of(model, own).filter(|_| tokens.total() > 0).map(|price| cost(price, tokens, 0))
}

/// The person's `own` price, or else the table's.
pub fn of(model: &str, own: &BTreeMap<String, Price>) -> Option<Price> {
    // Agents that serve several vendors put the vendor first.
    let names = [model, undated(model), undated(model.rsplit('/').next().unwrap_or(model))];
    [own, &TABLE.models]
        .into_iter()
        .find_map(|it| names.iter().find_map(|name| it.get(*name)))
        .copied()
}

/// `claude-haiku-4-5-20251001` is `claude-haiku-4-5`, but `gpt-5-mini` is not `gpt-5`.
pub fn undated(model: &str) -> &str {
    model.rsplit_once("-20").map_or(model, |(name, _)| name)
}

/// `long_cache_write` is the part of `tokens.cache_write` that is kept for an hour.
pub fn cost(price: Price, tokens: Tokens, long_cache_write: i64) -> Dollars {
    let Price { input, cache_read, cache_write, output } = price;
    let parts = [
        (tokens.input, input),
        (tokens.cache_read, cache_read.unwrap_or(input)),
        (tokens.cache_write - long_cache_write, cache_write.unwrap_or(input)),
        (long_cache_write, Dollars(input.0 * LONG_CACHE_WRITE_FACTOR)),
        (tokens.output, output),
    ];
    #[expect(clippy::cast_precision_loss, reason = "a count of tokens is far below 2^52")]
    Dollars(parts.iter().map(|(count, price)| *count as f64 * price.0 / 1e6).sum())
}
