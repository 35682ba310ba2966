//! Sets up iroh so that it contacts nobody but a teammate, and a relay that has been chosen.

use std::fmt::Display;
use std::net::Ipv4Addr;
use std::time::Duration;

use iroh::dns::DnsResolver;
use iroh::endpoint::{PortmapperConfig, QuicTransportConfig, presets};
use iroh::tls::CaTlsConfig;
use iroh::{Endpoint, NetReportConfig, RelayConfig, RelayMode, SecretKey};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;
use tokio::runtime::Runtime;

use crate::error::{Error, Result};
use crate::settings::{Relay, RelaySettings};

/// It stays the same when the protocol changes, so that the two sides can say who is behind.
pub(super) const ALPN: &[u8] = b"huddle/team";
/// How soon a peer that has gone without a word is noticed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(12);
/// Each has a stream of its own, so that no note waits behind a bundle.
const PARCELS_AT_ONCE: u8 = 2;

pub(super) fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

/// Port 0 is any that is free.
pub(super) async fn bind(
    secret: &[u8; 32],
    port: u16,
    settings: &RelaySettings,
) -> Result<Endpoint> {
    let mut report = NetReportConfig::default();
    // It would try the relay's port 80.
    report.captive_portal_check = false;
    let transport = QuicTransportConfig::builder()
        .max_idle_timeout(IDLE_TIMEOUT.try_into().ok())
        .max_concurrent_bidi_streams(1_u8.into())
        .max_concurrent_uni_streams(PARCELS_AT_ONCE.into());
    let authorities = settings.certificate.as_deref().map(certificates).transpose()?;
    // The other presets publish this clone's address to public services.
    Endpoint::builder(presets::Minimal)
        .secret_key(SecretKey::from_bytes(secret))
        .alpns(vec![ALPN.to_vec()])
        .relay_mode(relay_mode(settings.relay.as_ref()))
        .portmapper_config(PortmapperConfig::Disabled)
        // Its fallback is to public name servers.
        .dns_resolver(DnsResolver::builder().with_system_defaults().disable_fallback().build())
        .net_report_config(report)
        .transport_config(transport.build())
        .ca_tls_config(CaTlsConfig::default().with_extra_roots(authorities.unwrap_or_default()))
        .bind_addr((Ipv4Addr::UNSPECIFIED, port))
        .map_err(failed("use that port"))?
        .bind()
        .await
        .map_err(failed("open a port"))
}

pub(super) fn certificates(file: &std::path::Path) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(&fs_err::read(file)?).collect::<Result<Vec<_>, _>>();
    found.ok().filter(|it| !it.is_empty()).ok_or_else(|| {
        Error::new(format!("`{}` holds no certificate", file.display())).hint("give a PEM file")
    })
}

/// `cannot open a port: address in use`
pub(super) fn failed<E: Display>(what: &str) -> impl Fn(E) -> Error {
    move |error| Error::new(format!("cannot {what}: {error:#}"))
}

fn relay_mode(relay: Option<&Relay>) -> RelayMode {
    match relay {
        None => RelayMode::Disabled,
        Some(Relay::Public) => RelayMode::Default,
        Some(Relay::Own { url, token }) => {
            // Only with TLS can a relay tell a peer its public address, for a direct path.
            let quic = (url.scheme() == "https").then(iroh_relay::RelayQuicConfig::default);
            let relay = RelayConfig::new(url.clone().into(), quic);
            RelayMode::Custom(token.iter().fold(relay, RelayConfig::with_auth_token).into())
        }
    }
}
