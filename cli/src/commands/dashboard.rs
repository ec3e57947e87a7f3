//! `cm dashboard`: a link that signs a browser in.

use jiff::Timestamp;

use crate::failure::Outcome;
use crate::listing;
use crate::server::ServerArgs;

/// Print a link that signs a browser in to the dashboard, once and within minutes
#[derive(clap::Args)]
pub struct Args {
    /// Where browsers reach the dashboard, if through a proxy [default: the server's address]
    #[arg(long, env = "CM_DASHBOARD_URL", value_name = "URL", value_parser = origin)]
    url: Option<String>,
    /// Print JSON: `url` and `expires`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let link = args.server.connect()?.sign_in_link()?;
    let origin = match args.url {
        Some(origin) => origin,
        None => args.server.read()?.1.to_string(),
    };
    let url = format!("{}{}", origin.trim_end_matches('/'), link.path);
    if args.json {
        return listing::print_json(&serde_json::json!({"url": url, "expires": link.expires}));
    }
    let minutes = link.expires.duration_since(Timestamp::now()).as_secs_f64() / 60.0;
    say!("Open this in a browser within {minutes:.0} minutes. It works once, and signs in as you.");
    listing::print(&(url + "\n"))
}

fn origin(text: &str) -> Result<String, &'static str> {
    let host = text.strip_prefix("https://").map(|rest| rest.trim_end_matches('/'));
    match host {
        Some(host) if !host.is_empty() && !host.contains(['/', '?', '#']) => Ok(text.to_owned()),
        _ => Err("write https://HOST or https://HOST:PORT, with no path"),
    }
}
