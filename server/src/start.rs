//! From the command line to a server that answers, and back to a clean stop.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use clap::CommandFactory;
use cm_diagnostic::Diagnostic;
use cm_system::lock::Lock;
use tokio::signal::unix::{SignalKind, signal};

use crate::ca::{self, Authority, Credentials, Revocations};
use crate::compile_queue::CompileQueue;
use crate::environment::{self, Environments};
use crate::settings::{Args, Settings};
use crate::store::{self, Location, Store};
use crate::{Context, Server, housekeeping, http};

/// The compiler counts its depth against a stack as large as a main thread's.
const STACK_BYTES: usize = 8 << 20;

/// Serves until SIGTERM or SIGINT.
pub fn run(args: Args) -> Result<(), Diagnostic> {
    if let Some(share) = &args.write_manual {
        return cm_manual::write(Args::command(), share).context("cannot write the manual");
    }
    let settings = Settings::resolve(args)?;
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_target(false)
        .with_max_level(tracing::Level::INFO)
        .init();

    let state = &settings.state_dir;
    if state.metadata().is_ok_and(|found| found.uid() != nix::unistd::geteuid().as_raw()) {
        return Err(Diagnostic::error(format!("{} belongs to another user", state.display()))
            .note("that user's server could not read what this one would write there")
            .hint("start the server as that user, or give another --state-dir"));
    }
    cm_system::fs::private_dir(state).context("cannot make the state directory")?;
    let _lock = Lock::try_acquire(state.join("server.lock"))
        .context(format_args!("cannot lock {}", state.display()))?
        .ok_or_else(|| {
            Diagnostic::error(format!("another cm-server is using {}", state.display()))
        })?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()
        .context("cannot start threads")?;
    let served = runtime.block_on(serve(settings));
    // A fetch from a remote that hangs must not hold up the stop.
    runtime.shutdown_timeout(std::time::Duration::from_secs(2));
    served
}

async fn serve(settings: Settings) -> Result<(), Diagnostic> {
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
    let listener = http::bind(settings.listen)
        .context(format_args!("cannot listen on {}", settings.listen))?;
    let address = listener.local_addr().context("cannot read the bound address")?;

    let server = Arc::new(open(settings, address).await?);
    environment::start(&server).await;
    let credentials = Arc::new(Credentials::open(&server)?);
    let tls = http::acceptor(&server.authority, credentials.clone())?;
    // Written last, as scripts take admin.yaml to mean that the server is ready.
    ca::renew_admin_config(&server).await?;

    tokio::spawn(housekeeping::run(server.clone(), credentials));
    // Nobody may be listening to either, which is no reason to stop.
    let _ = writeln!(std::io::stdout(), "listening on https://{address}");
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);

    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    http::serve(listener, tls, http::router(server.clone()), stop).await;
    server.store.close().await;
    Ok(())
}

async fn open(settings: Settings, address: SocketAddr) -> Result<Server, Diagnostic> {
    let opening = format!("cannot open the database {}", settings.database);
    let store = open_store(&settings.database, &settings).await?;
    Ok(Server {
        authority: Authority::open(&settings, &store).await?,
        revocations: Revocations::load(&store).await.context(&opening)?,
        environments: Environments::open(&settings, &store).await?,
        compiles: CompileQueue::new(settings.compile_threads, settings.compile_queue),
        local_address: match address {
            _ if !address.ip().is_unspecified() => address,
            SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
            SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
        },
        store,
        settings,
    })
}

pub async fn open_store(location: &Location, settings: &Settings) -> Result<Store, Diagnostic> {
    Store::open(location, &settings.store_key_file).await.map_err(|error| {
        let refusal = Diagnostic::error(format!("cannot open the database {location}: {error}"));
        match error {
            store::Error::KeyMissing(_) | store::Error::WrongKey(_) => refusal
                .note("it seals the CA's key, and a new CA would lock out every enrolled node")
                .hint("copy store.key from a server of this database, or restore a backup"),
            _ => refusal,
        }
    })
}
