//! The link's network thread: a host accepts connections, and a guest keeps one up.

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use iroh::endpoint::{Connection as Quic, RecvStream, RelayStatus, SendStream};
use iroh::{Endpoint, Watcher as _};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::address::HostAddress;
use super::connection::{Bound, Inlet, Input, Outbox, Switchboard};
use super::endpoint::{self, ALPN, failed};
use super::frames;
use crate::error::{Error, Result};
use crate::settings::{Relay, RelaySettings};
use crate::team::Team;
use crate::team::members::MemberKey;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a peer has to show that it is a member.
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_STRANGERS: usize = 32;
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(1);
/// Then it binds afresh, since iroh may not find its way back to a relay that was down for long.
const TRIES_PER_ENDPOINT: u8 = 3;
const RECHECK: Duration = Duration::from_secs(2);

pub(super) struct Network {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Network {
    pub fn start(team: &Team, relay: &RelaySettings, switchboard: Switchboard) -> Result<Self> {
        let (team, relay, runtime) = (team.clone(), relay.clone(), endpoint::runtime()?);
        let (stop, stopped) = oneshot::channel();
        let thread =
            std::thread::spawn(move || runtime.block_on(run(team, relay, switchboard, stopped)));
        Ok(Self { stop, thread })
    }

    /// What is queued has a moment to leave.
    pub fn stop(self) {
        drop(self.stop);
        drop(self.thread.join());
    }
}

async fn run(
    mut team: Team,
    mut relay: RelaySettings,
    switchboard: Switchboard,
    mut stopped: oneshot::Receiver<()>,
) {
    let host = team.address.as_deref().filter(|_| !team.is_host()).map(str::parse::<HostAddress>);
    let host = match host.transpose() {
        Ok(host) => host,
        Err(error) => return switchboard.tell(Input::Trouble(error.message)),
    };
    if let Some(host) = &host {
        relay.relay = host.relay();
    }
    loop {
        let endpoint =
            match endpoint::bind(&team.secret, team.port.unwrap_or_default(), &relay).await {
                Ok(endpoint) => endpoint,
                Err(error) => {
                    switchboard.tell(Input::Trouble(error.message));
                    // Through a relay, guests find the host on any port.
                    team.port.take_if(|_| relay.relay.is_some());
                    tokio::select! { _ = &mut stopped => return, () = sleep(RECHECK) => continue }
                }
            };
        let mut connections = JoinSet::new();
        let work = async {
            if let Some(host) = &host {
                return dial(&endpoint, host, &switchboard, &mut connections).await;
            }
            tokio::select! {
                () = accept(&endpoint, &switchboard, &mut connections) => {}
                () = announce(&endpoint, relay.relay.as_ref(), &switchboard) => {}
            }
        };
        let is_stopped = tokio::select! { _ = &mut stopped => true, () = work => false };
        drop(timeout(GOODBYE_TIMEOUT, connections.join_all()).await);
        drop(timeout(GOODBYE_TIMEOUT, endpoint.close()).await);
        if is_stopped {
            return;
        }
    }
}

async fn accept(endpoint: &Endpoint, switchboard: &Switchboard, connections: &mut JoinSet<()>) {
    let strangers = Arc::new(Semaphore::new(MAX_STRANGERS));
    while let Some(incoming) = endpoint.accept().await {
        while connections.try_join_next().is_some() {}
        let Ok(place) = Arc::clone(&strangers).try_acquire_owned() else {
            incoming.refuse();
            continue;
        };
        let switchboard = switchboard.clone();
        connections.spawn(async move {
            let greeted = async {
                let quic = incoming.await.ok()?;
                quic.accept_bi().await.ok().map(|streams| (quic, streams))
            };
            if let Ok(Some((quic, streams))) = timeout(HELLO_TIMEOUT, greeted).await {
                carry(&quic, streams, &switchboard, place).await;
            }
        });
    }
}

/// Tells the room where the host can be reached, whenever that changes.
async fn announce(endpoint: &Endpoint, relay: Option<&Relay>, switchboard: &Switchboard) {
    if relay.is_some() {
        drop(timeout(CONNECT_TIMEOUT, endpoint.online()).await);
    }
    let port = endpoint.bound_sockets().iter().find(|it| it.is_ipv4()).map_or(0, SocketAddr::port);
    let mut last = None;
    loop {
        let mut address = HostAddress { endpoint: endpoint.addr(), token: None };
        if let Some(Relay::Own { url, token }) = relay {
            address.endpoint = address.endpoint.with_relay_url(url.clone().into());
            address.token.clone_from(token);
        }
        let problem = relay.and_then(|_| relay_problem(endpoint));
        let now = Some((address.to_string(), problem.clone()));
        if now != last && !address.endpoint.is_empty() {
            switchboard.tell(Input::Bound(Bound { address, port, problem }));
            last = now;
        }
        sleep(if last.is_some() { RECHECK } else { RECHECK / 40 }).await;
    }
}

pub(super) fn relay_problem(endpoint: &Endpoint) -> Option<String> {
    let relays = endpoint.home_relay_status().get();
    if relays.iter().any(RelayStatus::is_connected) {
        return None;
    }
    Some(match relays.iter().find_map(|it| it.auth_denied_reason()) {
        Some(_) => "the relay refuses the token".to_owned(),
        None => "the relay cannot be reached".to_owned(),
    })
}

/// Returns when the host has not been reached for a while.
async fn dial(
    endpoint: &Endpoint,
    host: &HostAddress,
    switchboard: &Switchboard,
    connections: &mut JoinSet<()>,
) {
    let mut failures = 0;
    while failures < TRIES_PER_ENDPOINT {
        match connect(endpoint, host).await {
            Ok((quic, streams)) => {
                let switchboard = switchboard.clone();
                connections.spawn(async move { carry(&quic, streams, &switchboard, ()).await });
                connections.join_next().await;
                failures = 0;
            }
            Err(error) => {
                switchboard.tell(Input::Trouble(error.message));
                failures += 1;
            }
        }
        sleep(RETRY).await;
    }
}

pub(super) async fn connect(
    endpoint: &Endpoint,
    host: &HostAddress,
) -> Result<(Quic, (SendStream, RecvStream))> {
    let silent = |_| {
        let relay = host.relay().and_then(|_| relay_problem(endpoint));
        Error::new(relay.unwrap_or_else(|| "the host does not answer".to_owned()))
    };
    let connecting = timeout(CONNECT_TIMEOUT, endpoint.connect(host.endpoint.clone(), ALPN));
    let quic = connecting.await.map_err(silent)?.map_err(failed("reach the host"))?;
    let streams = quic.open_bi().await.map_err(failed("reach the host"))?;
    Ok((quic, streams))
}

/// Moves frames until either side is done. `place` is given up once the peer is admitted.
async fn carry(
    quic: &Quic,
    (sending, receiving): (SendStream, RecvStream),
    switchboard: &Switchboard,
    place: impl Send,
) {
    let (inlet, outbox) = switchboard.open(MemberKey(*quic.remote_id().as_bytes()));
    let stranger = async {
        let admitted = async {
            while !inlet.is_admitted() {
                sleep(Duration::from_millis(20)).await;
            }
        };
        if timeout(HELLO_TIMEOUT, admitted).await.is_ok() {
            drop(place);
            receive_parcels(quic, &inlet).await;
        }
    };
    tokio::select! {
        _ = inlet.receive_all(receiving) => {}
        _ = send_all(quic, sending, outbox) => {}
        () = stranger => {}
    }
    quic.close(0_u8.into(), b"");
}

async fn receive_parcels(quic: &Quic, inlet: &Inlet) {
    while let Ok(mut stream) = quic.accept_uni().await {
        if inlet.receive(&mut stream).await.is_err() {
            return;
        }
    }
    // What has come on the main stream is still to be read.
    sleep(GOODBYE_TIMEOUT).await;
}

async fn send_all(quic: &Quic, mut stream: SendStream, mut outbox: Outbox) -> Result<()> {
    let mut parcels = JoinSet::new();
    while let Some((message, parcel)) = outbox.recv().await {
        while parcels.try_join_next().is_some() {}
        if parcel.is_none() {
            frames::write(&mut stream, &message, None).await?;
            continue;
        }
        let quic = quic.clone();
        parcels.spawn(async move {
            let mut own = quic.open_uni().await.map_err(failed("send a file"))?;
            frames::write(&mut own, &message, parcel).await
        });
    }
    drop(stream.finish());
    // The peer closes once it has read all. Closing first would drop what is still on its way.
    drop(timeout(GOODBYE_TIMEOUT, quic.closed()).await);
    Ok(())
}
