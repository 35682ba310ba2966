//! `huddle relay`, between two homes that cannot reach each other.

use super::{invite, is_linked, join, prints};
use crate::fixture::{Background, HUDDLE, Internet, Project, assert_mentions, eventually};

/// With the setting that it has printed.
pub fn start_relay(server: &Project, flags: &[&str]) -> (Background, String) {
    let mut command = server.command(HUDDLE);
    command.args(["relay", "--host", Internet::SERVER]).args(flags);
    let relay = Background::start(&mut command, server.outside.join("relay.log"));
    let setting =
        || relay.output().lines().find(|it| it.starts_with("relay = ")).map(str::to_owned);
    eventually("it is running", || setting().is_some());
    let setting = setting().unwrap();
    (relay, setting)
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn it_takes_a_relay_and_its_token_to_cross_two_nats_and_without_one_nobody_else_is_contacted() {
    let internet = Internet::new();
    let (server, ana) =
        (Project::without_git().on(&internet.server), Project::new().on(&internet.homes[0]));
    let bo = ana.clone_on(&internet.homes[1]);
    internet.routers.iter().for_each(|router| {
        router.sh("nft 'add chain ip nat seen { type filter hook prerouting priority -300; }'
             nft 'add rule ip nat seen iifname != up0 ip daddr != 192.168.1.2 counter'");
    });
    let [address, code] = invite(&ana, "bo");
    assert_mentions(
        &bo.huddle(&["join", &address, &code, "--yes"]).refused(),
        &["needs a `relay`"],
    );
    internet
        .routers
        .iter()
        .for_each(|router| router.sh("nft list chain ip nat seen | grep 'packets 0 '"));

    let (relay, setting) = start_relay(&server, &[]);
    ana.write_own_settings(&setting.replace("token=", "token=wrong"));
    assert_mentions(&ana.huddle(&["invite", "--yes"]).stderr, &["the relay refuses the token"]);
    ana.write_own_settings(&setting);
    join(&ana, &bo, "bo");
    assert!(is_linked(&bo));

    drop(relay);
    eventually("the link is down", || !is_linked(&bo));
    bo.huddle(&["note", "while it was down"]).ok();
    let (_relay, again) = start_relay(&server, &[]);
    assert_eq!(again, setting);
    prints(&ana, &["notes"], "while it was down");
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn with_a_certificate_it_serves_tls_and_the_link_goes_on_without_it() {
    let internet = Internet::new();
    let (server, ana) =
        (Project::without_git().on(&internet.server), Project::new().on(&internet.homes[0]));
    let bo = ana.clone_on(&internet.homes[1]);
    let script = format!(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=relay \
         -addext subjectAltName=IP:{} -addext basicConstraints=CA:FALSE 2>&1",
        Internet::SERVER
    );
    server.sh(&server.root, &script);
    assert_mentions(
        &server.huddle(&["relay", "--cert", "key.pem", "--key", "key.pem"]).refused(),
        &["no certificate"],
    );
    let (relay, setting) = start_relay(&server, &["--cert", "cert.pem", "--key", "key.pem"]);
    assert_mentions(&setting, &["https://"]);
    let authority =
        format!("relay_certificate = {:?}\n", server.path("cert.pem").to_str().unwrap());
    bo.write_own_settings(&authority);
    ana.write_own_settings(&(authority + &setting));
    join(&ana, &bo, "bo");

    let has_direct_path = "grep -q 'udp.*dst=10.0.2.2.*ASSURED' /proc/net/nf_conntrack";
    internet.routers[0]
        .sh(&format!("for _ in $(seq 200); do {has_direct_path} && exit; sleep 0.1; done; false"));
    drop(relay);
    bo.huddle(&["note", "with no relay"]).ok();
    prints(&ana, &["notes"], "with no relay");
}
