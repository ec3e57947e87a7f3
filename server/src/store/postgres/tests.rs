use cm_test_postgres::{PASSWORD, PgBouncer, Postgres};

use crate::store::Location;
use crate::store::testing::Database;

fn database(url: &str) -> Database {
    Database { location: Location::parse(url).unwrap(), dir: tempfile::tempdir().unwrap() }
}

/// Gives "ok", or the error.
async fn connect(url: &str) -> String {
    match Location::parse(url).unwrap().connect().await {
        Ok(_) => "ok".to_owned(),
        Err(error) => error.to_string(),
    }
}

#[tokio::test]
async fn the_certificates_of_postgresqls_manual_count_just_where_psql_takes_them() {
    let mut postgres = Postgres::start().unwrap();
    let (dir, address) = (postgres.dir().display().to_string(), postgres.address());
    let prelude = format!(
        "new='-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256' host={}
         own() {{ openssl req -new -x509 $new -subj /CN=$1 -keyout $2.key -out $2.crt; }}
         signed() {{
             openssl req -new $new -subj /CN=$1 -keyout $2.key |
                 openssl x509 -req -CA ca.pem -CAkey ca.key -days ${{3:-2}} -out $2.crt
         }}
         own $host stranger; signed cm client
         echo \"ssl_ca_file = '$PWD/ca.pem'\" >>data/postgresql.conf
         echo 'hostssl all all 127.0.0.0/8 cert' >data/pg_hba.conf\n",
        address.ip()
    );
    for (script, root, expected) in [
        ("own $host data/server", "data/server.crt", ["ok", "ok"]),
        ("signed $host data/server", "ca.pem", ["ok", "ok"]),
        ("signed db.test data/server", "ca.pem", ["not valid for name", "ok"]),
        ("signed $host data/server -1", "ca.pem", ["has expired", "has expired"]),
        ("own $host data/server", "stranger.crt", ["BadSignature", "BadSignature"]),
    ] {
        postgres.reconfigure(&format!("{prelude}{script}")).unwrap();
        let url = |mode: &str, root: &str| {
            format!(
                "postgres://cm@{address}/postgres?sslmode={mode}&sslrootcert={dir}/{root}\
                 &sslcert={dir}/client.crt&sslkey={dir}/client.key"
            )
        };
        let [full, ca] = expected;
        for (url, expected) in [
            (url("verify-full", root), full),
            (url("verify-ca", root), ca),
            (url("require", root), ca),
            (url("require", "missing"), "ok"),
        ] {
            let outcome = connect(&url).await;
            assert!(outcome.contains(expected), "{script}, {url}: {outcome}");
            assert_eq!(postgres.sql(&url, "SELECT 1").is_ok(), outcome == "ok", "{script}, {url}");
        }
    }
    let anonymous = connect(&format!("postgres://cm@{address}/postgres")).await;
    assert!(anonymous.contains("requires a valid client certificate"), "{anonymous}");
}

#[tokio::test]
async fn a_store_works_behind_pgbouncer_with_its_defaults() {
    let postgres = Postgres::shared().unwrap();
    let pooler = PgBouncer::start(postgres, "").unwrap();
    let url = pooler.url(&postgres.create_database().unwrap());
    let pooled = database(&url);
    // The second store gets the sessions of the first, which had prepared the same statements.
    for _ in 0..2 {
        let store = pooled.open().await;
        let setting = sqlx::query_scalar("SELECT current_setting($1)").bind("lock_timeout");
        let setting: String = setting.fetch_one(&store.readers).await.unwrap();
        assert_eq!(setting, "20s");
        store.close().await;
    }
    let by_socket = format!("{url}?host={}&sslmode=require", pooler.dir().display());
    assert_eq!(connect(&by_socket).await, "ok");
    let refusal = connect(&format!("{url}?sslmode=require")).await;
    assert!(refusal.contains("does not offer TLS") && !refusal.contains(PASSWORD), "{refusal}");
}

#[tokio::test]
async fn a_pooler_that_keeps_no_sessions_is_refused_before_anything_is_written() {
    let postgres = Postgres::shared().unwrap();
    let direct = postgres.create_database().unwrap();
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 3",
        "pool_mode = statement",
    ] {
        let pooler = PgBouncer::start(postgres, settings).unwrap();
        let refusal = database(&pooler.url(&direct)).try_open().await.err().unwrap().to_string();
        assert!(refusal.contains("set `pool_mode = session`"), "{settings}: {refusal}");
    }
    let tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'";
    assert_eq!(postgres.sql(&direct, tables).unwrap(), "0");
}

#[tokio::test]
async fn the_relays_socket_is_private_and_locked_and_goes_with_it() {
    use std::os::unix::fs::PermissionsExt;
    let relay = super::Relay::start(&"postgres://cm@localhost/cm".parse().unwrap()).unwrap();
    let directory = relay._directory.path().to_owned();
    assert_eq!(directory.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(std::fs::File::open(&directory).unwrap().try_lock().is_err());
    drop(relay);
    assert!(!directory.exists());
}
