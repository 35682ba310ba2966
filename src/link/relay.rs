//! Runs iroh's relay, which passes on encrypted packets between peers that cannot reach each other.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use iroh_relay::defaults::DEFAULT_RELAY_QUIC_PORT;
use iroh_relay::server::{
    Access, AccessControl, CertConfig, ClientRequest, QuicConfig, RelayConfig, Server,
    ServerConfig, TlsConfig,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject as _;

use super::endpoint::{self, failed};
use crate::error::Result;
use crate::settings::Environment;
use crate::sys::digest::Digest;
use crate::sys::{files, random};
use crate::text;

pub struct RelayOptions<'a> {
    pub listen: SocketAddr,
    /// With none, anybody may use it.
    pub token: Option<&'a str>,
    /// The certificate's PEM file, and its key's.
    pub tls: Option<(&'a Path, &'a Path)>,
}

/// Digests are compared, so that the time that takes tells nothing of the token.
#[derive(Debug)]
struct TokenGate(Digest);

impl AccessControl for TokenGate {
    async fn on_connect(&self, request: &ClientRequest) -> Access {
        if request.auth_token().is_some_and(|token| Digest::of(token) == self.0) {
            Access::Allow
        } else {
            Access::Deny { reason: Some("wrong token".to_owned()) }
        }
    }
}

/// This user's token, which is made once, so that settings go on working after a restart.
pub fn own_token(environment: &Environment) -> Result<String> {
    let file = environment.data_folder()?.join("relay-token");
    if let Some(saved) = files::if_present(fs_err::read(&file))?.map(|it| text::decode(&it))
        && !saved.trim().is_empty()
    {
        return Ok(saved.trim().to_owned());
    }
    let token = random::word::<26>()?;
    files::replace_private(&file, token.as_bytes()).map(|()| token)
}

/// Runs until the process is ended. `on_ready` gets the port that it listens on.
pub fn serve(options: &RelayOptions<'_>, on_ready: impl FnOnce(u16)) -> Result<()> {
    let (mut relay, mut config) = (RelayConfig::new(options.listen), ServerConfig::default());
    if let Some(token) = options.token {
        relay.access = Arc::new(TokenGate(Digest::of(token)));
    }
    if let Some((certificate, key)) = options.tls {
        let server_config = tls(certificate, key)?;
        // It must have a port for plain HTTP too, which relays nothing.
        relay.http_bind_addr = (std::net::Ipv4Addr::LOCALHOST, 0).into();
        relay.tls = Some(TlsConfig::new(options.listen, CertConfig::Manual { server_config }));
        config.quic = Some(QuicConfig::new((options.listen.ip(), DEFAULT_RELAY_QUIC_PORT)));
    }
    config.relay = Some(relay);
    tokio::runtime::Runtime::new()?.block_on(async {
        let mut server = Server::spawn(config).await.map_err(|error| {
            failed("start the relay")(error).hint("give `--listen` another address or port")
        })?;
        on_ready(server.https_addr().or(server.http_addr()).unwrap_or(options.listen).port());
        server.join().await.map_err(failed("go on"))?.map_err(failed("go on"))
    })
}

fn tls(certificate: &Path, key: &Path) -> Result<rustls::ServerConfig> {
    let key = PrivateKeyDer::from_pem_slice(&fs_err::read(key)?).map_err(failed("read the key"))?;
    rustls::ServerConfig::builder_with_provider(iroh::tls::default_provider())
        .with_safe_default_protocol_versions()
        .map_err(failed("set up TLS"))?
        .with_no_client_auth()
        .with_single_cert(endpoint::certificates(certificate)?, key)
        .map_err(failed("use that certificate with that key"))
}
