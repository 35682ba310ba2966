//! The `relay` setting.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;
use url::Url;

const PUBLIC: &str = "public";
const TOKEN: &str = "token";

/// How a host is reached where no direct path leads to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RelaySettings {
    pub relay: Option<Relay>,
    /// A PEM file, for a relay whose certificate no public authority has signed.
    pub certificate: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Relay {
    /// Those that iroh's makers run.
    Public,
    Own {
        url: Url,
        token: Option<String>,
    },
}

impl TryFrom<String> for Relay {
    type Error = &'static str;

    fn try_from(setting: String) -> Result<Self, Self::Error> {
        if setting.trim().eq_ignore_ascii_case(PUBLIC) {
            return Ok(Self::Public);
        }
        let url = Url::parse(&setting).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let mut url = url.ok_or("`relay` is neither `public` nor what `huddle relay` prints")?;
        let token = url.query_pairs().find(|(name, _)| name == TOKEN).map(|(_, it)| it.into());
        url.set_query(None);
        Ok(Self::Own { url, token })
    }
}

/// As it is written in the settings, token and all.
impl fmt::Display for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Own { url, token } = self else { return f.write_str(PUBLIC) };
        let mut url = url.clone();
        if let Some(token) = token {
            url.query_pairs_mut().append_pair(TOKEN, token);
        }
        url.fmt(f)
    }
}
