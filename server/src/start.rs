//! From the command line to a server that answers, and back to a clean stop.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use clap::CommandFactory;
use cm_diagnostic::Diagnostic;
use tokio::net::TcpListener;

use crate::ca::{self, AgentCa};
use crate::check_in::CheckIns;
use crate::context::Context;
use crate::environment::{self, Environments};
use crate::housekeeping::{self, Housekeeping};
use crate::http::{self, Server};
use crate::monitoring::metrics::Metrics;
use crate::monitoring::{self, Monitor};
use crate::named_ca::NamedCas;
use crate::push::{self, DaemonConnections, Pushes};
use crate::rollout::Rollouts;
use crate::settings::{Args, Settings};
use crate::shutdown::{Shutdown, Signals};

/// The compiler counts its depth against a stack as large as a main thread's.
const STACK_BYTES: usize = 8 << 20;

/// Serves until SIGTERM or SIGINT.
pub fn run(args: Args) -> Result<(), Diagnostic> {
    if let Some(share) = &args.write_manual {
        return cm_manual::write(Args::command(), share).context("cannot write the manual");
    }
    if let Some(command) = &args.command {
        return command.clone().run(&args.storage()?);
    }
    let settings = Settings::resolve(args)?;
    crate::log::start(settings.log_format, settings.log_level);

    let _lock = settings.storage.lock()?;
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
    let signals = Signals::listen().context("cannot handle signals")?;
    let (listener, address) = listen(settings.listen)?;
    let server = Arc::new(open(Arc::new(settings), address).await?);
    environment::start(&server.environments).await?;
    // This writes admin.yaml. It comes last, as scripts take that to mean that the server is ready.
    ca::refresh(&server.agent_ca).await?;
    start_background_tasks(&server)?;
    // A closed stdout or a missing systemd is no reason to stop.
    let _ = writeln!(std::io::stdout(), "listening on https://{address}");
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);

    let tls = || server.agent_ca.tls.load_full().into();
    let requests =
        http::serve(listener, tls, http::router(server.clone()), server.shutdown.closing());
    let alerts = monitoring::alerts::deliver(server.monitor.clone());
    let finished = tokio::select! {
        _ = async { tokio::join!(requests, alerts) } => true,
        () = server.shutdown.follow(signals, &server.settings) => false,
    };
    if !finished {
        tracing::warn!("stopped with requests unfinished");
        return Ok(());
    }
    server.store.close().await;
    tracing::info!("stopped");
    Ok(())
}

/// Builds a service whose fields are clones of the variables with the same names.
macro_rules! service {
    ($service:ident { $($part:ident),+ }) => {
        Arc::new($service { $($part: $part.clone()),+ })
    };
}

async fn open(settings: Arc<Settings>, address: SocketAddr) -> Result<Server, Diagnostic> {
    let store = settings.storage.open().await?.raising_alerts(settings.alert_webhook.is_some());
    let store = Arc::new(store.keeping_reports(settings.report_limits));
    let agent_ca = Arc::new(AgentCa::open(settings.clone(), store.clone(), local(address)).await?);
    let environments = Arc::new(Environments::open(settings.clone(), store.clone()).await?);
    let opening = format!("cannot open the database {}", settings.storage.database);
    let orders = store.open_orders().await.context(opening)?;
    let daemons = Arc::new(DaemonConnections::new(http::most_connections(), orders));
    let (shutdown, metrics) = (Arc::<Shutdown>::default(), Arc::<Metrics>::default());

    let check_ins = service!(CheckIns { settings, store, environments, metrics });
    let named_cas = service!(NamedCas { settings, store, agent_ca, environments });
    let pushes = service!(Pushes { store, agent_ca, shutdown, daemons });
    let rollouts = service!(Rollouts { settings, store, environments, shutdown });
    let monitor = service!(Monitor {
        metrics,
        settings,
        store,
        shutdown,
        agent_ca,
        environments,
        pushes,
        rollouts
    });
    Ok(Server {
        request_memory: http::RequestMemory::new(settings.request_memory),
        anonymous_rate: http::AnonymousRate::new(settings.anonymous_calls_per_second),
        turns: http::Turns::default(),
        settings,
        store,
        shutdown,
        agent_ca,
        environments,
        check_ins,
        named_cas,
        pushes,
        rollouts,
        monitor,
    })
}

fn start_background_tasks(server: &Server) -> Result<(), Diagnostic> {
    let Server { settings, store, agent_ca, environments, .. } = server;
    if let Some(address) = settings.metrics_listen {
        let (listener, address) = listen(address)?;
        tracing::info!("metrics are at http://{address}/metrics");
        tokio::spawn(monitoring::plain::serve(listener, server.monitor.clone()));
    }
    tokio::spawn(push::run(server.pushes.clone()));
    tokio::spawn(ca::follow(agent_ca.clone()));
    tokio::spawn(housekeeping::run(service!(Housekeeping {
        settings,
        store,
        agent_ca,
        environments
    })));
    Ok(())
}

/// Gives the bound address too, which has the real port in place of 0.
fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Diagnostic> {
    let listener = http::bind(address).context(format_args!("cannot listen on {address}"))?;
    let bound = listener.local_addr().context("cannot read the bound address")?;
    Ok((listener, bound))
}

/// Where a client on this host reaches a server that listens on `address`.
fn local(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}
