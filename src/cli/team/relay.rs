//! `huddle relay`

use std::net::SocketAddr;
use std::path::PathBuf;

use serde::Serialize;
use url::Url;

use crate::cli::terminal::{Terminal, home_path};
use crate::error::{Error, Result};
use crate::link::relay::{self, RelayOptions};
use crate::settings::{self, Environment, Relay};

/// Run a relay, for teammates whose machines cannot reach each other
#[derive(clap::Args)]
pub struct RelayArgs {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:3340")]
    listen: SocketAddr,
    /// The name or address by which others reach this machine [default: that of `--listen`, or its host name]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// A PEM certificate for that name, to serve TLS, which also lets peers find a direct path
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Let anybody use it
    #[arg(long)]
    no_token: bool,
}

impl RelayArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let environment = Environment::read();
        let token = (!self.no_token).then(|| relay::own_token(&environment)).transpose()?;
        let tls = self.cert.as_deref().zip(self.key.as_deref());
        let mut url = self.url()?;
        relay::serve(&RelayOptions { listen: self.listen, token: token.as_deref(), tls }, |port| {
            let _always_has_a_host = url.set_port(Some(port));
            let relay = Relay::Own { url, token: token.clone() }.to_string();
            let file =
                settings::user_file(&environment).map_or("config.toml".into(), |it| home_path(&it));
            terminal.tell([format!(
                "The relay is running. Whoever invites puts this in their own settings, such as `{file}`:"
            )]);
            terminal.report(&RelayJson { relay: &relay }, [format!("relay = \"{relay}\"")]);
            if tls.is_none() && token.is_some() {
                terminal.hint("teams' traffic is encrypted, but without `--cert` the token is not");
            }
        })
    }

    fn url(&self) -> Result<Url> {
        let host = match (&self.host, self.listen) {
            (Some(name), _) => name.clone(),
            (None, any) if any.ip().is_unspecified() => {
                sysinfo::System::host_name().unwrap_or_default()
            }
            (None, SocketAddr::V4(address)) => address.ip().to_string(),
            (None, SocketAddr::V6(address)) => format!("[{}]", address.ip()),
        };
        let scheme = if self.cert.is_some() { "https" } else { "http" };
        Url::parse(&format!("{scheme}://{host}:1/"))
            .ok()
            .filter(|it| it.port() == Some(1))
            .ok_or_else(|| {
                Error::misuse(format!("`{host}` is not a host's name"))
                    .hint("give `--host` a name such as relay.example.com")
            })
    }
}

#[derive(Serialize)]
struct RelayJson<'a> {
    relay: &'a str,
}
