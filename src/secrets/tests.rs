//! Both ways: every fake secret goes, and ordinary text stays. The fakes are built here at run
//! time, so that the repository holds none.

use super::{redact, scan, scrub};
use crate::sys::digest::Digest;

const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &str = "0123456789abcdef";

/// The same random-looking characters for the same seed.
fn random(seed: &str, alphabet: &str, length: usize) -> String {
    let pick = |at| {
        usize::from_str_radix(&Digest::of(format!("{seed}{at}")).short()[..6], 16).unwrap()
            % alphabet.len()
    };
    (0..length).map(|at| char::from(alphabet.as_bytes()[pick(at)])).collect()
}

#[track_caller]
fn assert_gone(template: &str, secret: &str) {
    let scrubbed = scrub(&template.replace("@@", secret));
    let edges = [&secret[..secret.len().min(8)], &secret[secret.len().saturating_sub(8)..]];
    assert!(
        scrubbed.contains("[REDACTED") && edges.iter().all(|edge| !scrubbed.contains(edge)),
        "{template} gave {scrubbed}"
    );
}

#[test]
fn providers_tokens_are_found_with_no_name_beside_them() {
    let tokens = [
        ("AKIA", &BASE62[..26], 16),
        ("ghp_", BASE62, 36),
        ("ghs_", BASE62, 36),
        ("github_pat_", BASE62, 82),
        ("glpat-", BASE62, 20),
        ("sk-ant-api03-", BASE62, 95),
        ("sk-proj-", BASE62, 100),
        ("sk-", BASE62, 48),
        ("sk-or-v1-", HEX, 64),
        ("sk_live_", BASE62, 24),
        ("whsec_", BASE62, 32),
        ("xoxb-1234-", BASE62, 24),
        ("AIza", BASE62, 35),
        ("ya29.", BASE62, 60),
        ("npm_", BASE62, 36),
        ("pypi-AgE", BASE62, 60),
        ("hf_", BASE62, 34),
        ("dop_v1_", HEX, 64),
        ("shpat_", HEX, 32),
        ("gsk_", BASE62, 52),
        ("hvs.", BASE62, 30),
        ("SK", HEX, 32),
        ("123456789:AA", BASE62, 33),
        ("Bearer ", BASE62, 40),
        ("https://hooks.slack.com/services/T01/B02/", BASE62, 24),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOjF9.", BASE62, 43),
    ];
    for (prefix, alphabet, length) in tokens {
        for round in 0..20 {
            assert_gone(
                &format!("12:00 request with {prefix}@@ failed"),
                &random(&format!("{prefix}{round}"), alphabet, length),
            );
        }
    }
}

#[test]
fn named_values_headers_and_urls_are_found() {
    let for_any_value = [
        "DB_PASSWORD=@@",
        "export SMTP_PASS='@@'",
        "PGPASSWORD=@@ psql",
        "JWT_SECRET=\"@@\"",
        "  password: @@",
        "  client_secret: '@@'",
        r#"{"user": "app", "password": "@@"}"#,
        r#"body="{\"password\":\"@@\"}""#,
        "postgres://app:@@@db:5432/shop",
        "redis://:@@@cache",
        "mysql --password=@@",
        "Server=db;Password=@@;",
        "  - SECRET_KEY=@@",
        "API_TOKEN=@@",
        "DB_PASSWORD_PROD=@@",
        "- name: DB_PASSWORD\n  value: @@",
        r#"{"name":"DB_PASSWORD","value":"@@"}"#,
        "password: |\n  @@",
        "curl -s -u admin:@@ x",
        "mysql -u app -p@@",
        "deploy --password @@",
        "<password>@@</password>",
        "WITH PASSWORD '@@'",
        r#"password: str = "@@""#,
        "Password=@@;Endpoint=https://db",
        "password=b'@@'",
        r#"let password = r"@@";"#,
        r#"PASSWORD = """@@""""#,
        "const password = `@@`;",
        "{&quot;x password=&quot;@@&quot;",
        "'password' => '@@',",
        "create user app with password '@@';",
        "CREATE LOGIN app WITH PASSWORD = N'@@'",
        "alter user app identified by '@@';",
        "define('DB_PASSWORD', '@@');",
        r#"source.setPassword("@@");"#,
        "machine example.com login app password @@",
        "postgres://app:12/@@@db/shop",
    ];
    let for_generated_values = [
        "aws_secret_access_key = @@",
        "  api_key: @@",
        r#""accessToken": "@@","#,
        "X-Api-Key: @@",
        "STRIPE_KEY=@@",
        "Authorization: Basic @@",
        "-H 'authorization: token @@'",
        r#"{"Authorization": "Bearer @@"}"#,
        "GET /hook?id=4&access_token=@@",
        "//registry.example.com/:_authToken=@@",
        "AccountKey=@@==;",
        "const apiKey = '@@';",
        "/cb?access_token=@@&next=https://app/x",
        "OPENAI_KEY: @@",
        r#"{"pass":"@@"}"#,
        "REDIS_AUTH=@@",
        "Authorization:[Basic @@]",
        "Cookie: theme=dark; sessionid=@@",
        "https://@@@example.com/shop.git",
        "client-key-data: @@",
        "https://app:ab/@@@example.com/shop.git",
        "'Authorization' => 'Basic @@',",
        "b'authorization': b'Token @@'",
    ];
    for template in for_any_value {
        for chosen in [["hunter", "2!"], ["Tr0ub4", "dor&3"], ["p@ss", "w0rd#9"]] {
            assert_gone(template, &chosen.concat());
        }
    }
    for template in ["DB_PASSWORD=@@", "password: @@", r#""password": "@@""#] {
        assert_gone(template, &["sword", "fish"].concat());
    }
    for template in for_any_value.into_iter().chain(for_generated_values) {
        for round in 0..20 {
            assert_gone(
                template,
                &random(
                    &format!("{template}{round}"),
                    if round % 2 == 0 { BASE62 } else { HEX },
                    32,
                ),
            );
        }
    }
}

#[test]
fn a_secret_ends_where_the_next_parameter_begins_and_may_follow_an_escape() {
    let secret = random("edges", BASE62, 32);
    assert_eq!(scrub(&format!("?token={secret}&page=2")), "?token=[REDACTED secret]&page=2");
    assert_gone(r#""msg":"line\nsk-ant-api03-@@""#, &secret);
    assert_gone("client-key-data: @@", &secret.repeat(100));
}

#[test]
fn passwords_on_command_lines_are_found() {
    let commands = [
        "docker login -u app -p @@ example.com",
        "+ /usr/bin/podman login -p='@@'",
        "helm registry login example.com \\\n  -u app \\\n  -p \"@@\"",
        r#"["docker", "login", "-p", "@@"]"#,
        r#"{"cmd":"docker login -p \"@@\"","ok":true}"#,
        "az login --service-principal -p @@",
        "docker exec cache redis-cli -h db -a @@ ping",
        "sshpass -p@@ ssh -p 2222 host",
        "mysqldump -u app -p'@@' shop",
        "mongosh -u app -p @@",
        "sqlcmd.exe -U sa -P @@",
        "ldapsearch -x -w @@",
        "curl -sSu 'admin:@@' x",
        "curl --user=admin:\"@@\" x",
        "openssl rsa -passin pass:@@",
        "smbclient -U app%@@ //files/share",
        "keytool -list -storepass @@",
        "$ /opt/redis/src/redis-cli -a @@",
        "\"C:\\Program Files\\MySQL\\mysql.exe\" -p@@",
        "mysql -h \"$H\":3306 -p@@",
        "curl -H \"Host: \"$H -u me:@@ x",
        "['docker', 'login', '-u', user, '-p', '@@']",
        "docker login `\n  -p @@",
        "echo '@@' | docker login -u me --password-stdin",
        "command:\n  - --requirepass\n  - @@",
        "smtp://me@example.com:@@@smtp.example.com",
        "app:@@@tcp(db:3306)/shop",
    ];
    for command in commands {
        for password in
            [["hunter", "2!"], ["Tr0ub4", "dor&3"], ["p@ss", "w0rd#9"], ["sword", "fish"]]
        {
            assert_gone(command, &password.concat());
        }
        assert_gone(command, &random(command, BASE62, 2_000));
    }
}

#[test]
fn only_the_password_of_a_command_goes() {
    for (command, password) in [
        ("sshpass -p @@ ssh -p 2222 host", "swordfish"),
        ("docker login -p '@@' && docker run -p 8080 shop", "two words"),
        (r#"{"cmd":"redis-cli -a @@","ok":true}"#, "swordfish"),
        ("run `mysql -p@@`; mkdir -pv x", "пароль"),
    ] {
        let scrubbed = scrub(&command.replace("@@", password));
        assert_eq!(scrubbed, command.replace("@@", "[REDACTED password]"));
    }
    assert_gone("header(AUTH, 'Basic @@')", &["YWRtaW46", "YWRtaW4="].concat());
}

#[test]
fn generated_passwords_with_any_symbols_are_found_in_an_env_file() {
    for round in 0..500 {
        assert_gone(
            "DB_PASSWORD=@@",
            &random(&round.to_string(), &format!("{BASE62}!@#%^&*()"), 20),
        );
    }
}

#[test]
fn a_private_key_goes_whole_or_cut_short_and_its_lines_keep_their_numbers() {
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE KEY-----"));
    let body = ["a", "b", "c"].map(|seed| random(seed, BASE62, 64));
    let whole = [&begin, &body[0], &body[1], &body[2], &end].map(String::as_str);
    let texts = [
        whole.join("\n"),
        whole.join("\n12:00:01 "),
        whole.join("\\n"),
        whole[..3].join("\n"),
        whole[2..].join("\n"),
    ];
    for text in texts.map(|key| format!("before\n{key}\nafter")) {
        let redacted = redact(&text, &scan(&text));
        assert!(body.iter().all(|line| !redacted.contains(&line[..8])), "{redacted}");
        assert!(redacted.starts_with("before\n") && redacted.ends_with("\nafter"));
        assert_eq!(redacted.lines().count(), text.lines().count());
    }
}

#[test]
fn ordinary_logs_lock_files_and_source_are_unchanged() {
    let texts = [
        include_str!("../../tests/ordinary.txt"),
        include_str!("../../Cargo.lock"),
        include_str!("../../tests/agents/package-lock.json"),
        include_str!("../agents/identity.rs"),
        include_str!("rules.rs"),
    ];
    for text in texts {
        let found: Vec<&str> =
            scan(text).iter().map(|finding| &text[finding.range.clone()]).collect();
        assert_eq!(found, [""; 0]);
    }
}
