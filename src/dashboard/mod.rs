//! The HTTP port: the dashboard, metrics and probes.

mod actions;
mod audit;
mod chart;
mod cookies;
mod edit;
mod erase;
mod filter_form;
mod groups;
mod guard;
mod header;
mod home;
mod message;
mod messages;
mod notice;
mod overview;
mod page;
mod paging;
mod probes;
mod schedules;
mod search;
mod site;
mod status;
mod text;
mod user_text;
mod viewer;
mod waits;
mod wrong_port;

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{StatusCode, header::CONTENT_TYPE},
    middleware::{from_fn, from_fn_with_state},
    routing::{any, get, post},
};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};

pub use self::site::Site;
use crate::{
    domain::limits::KIB,
    transport::{Peer, Port},
};

/// Connections are closed at this age, so that stalled ones cannot use up the limit.
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(300);

pub async fn serve(port: Port, site: Site) {
    let routes = routes(Arc::new(site));
    port.serve(move |peer| serve_connection(peer, routes.clone())).await;
}

/// Serves the port while the server starts: it is alive, and not ready.
pub async fn serve_while_starting(port: Port) {
    let why = "waiting for Redis, or for older servers to stop and the data to be migrated; the log says which\n";
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .fallback(async move || (StatusCode::SERVICE_UNAVAILABLE, why));
    port.serve(move |peer| serve_connection(peer, routes.clone())).await;
}

fn routes(site: Arc<Site>) -> Router {
    let asset =
        |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
    let api_paths = wrong_port::PATHS
        .into_iter()
        .fold(Router::new(), |all, path| all.route(path, any(wrong_port::explain)));
    Router::new()
        .route("/", get(home::show))
        .route("/find", get(search::show))
        .route("/queue", get(overview::show))
        .route("/messages", get(messages::list))
        .route("/message", get(message::show))
        .route("/groups", get(groups::list))
        .route("/recurring", get(schedules::list))
        .route("/status", get(status::show))
        .route("/audit", get(audit::list))
        .route("/erase", get(erase::show).post(erase::erase))
        .route(
            "/edit",
            get(edit::show).post(edit::save).layer(DefaultBodyLimit::max(edit::MAX_FORM_BYTES)),
        )
        .route("/advance", post(actions::advance))
        .route("/act", post(actions::act))
        .layer(from_fn_with_state(site.clone(), viewer::identify))
        .fallback(page::not_found)
        .layer(from_fn_with_state(site.clone(), guard::same_site))
        .route("/metrics", get(probes::metrics))
        .layer(from_fn_with_state(site.clone(), guard::authenticate))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(probes::ready))
        .route("/style.css", asset("text/css", include_str!("assets/style.css")))
        .route("/live.js", asset("text/javascript", include_str!("assets/live.js")))
        .route("/page.js", asset("text/javascript", include_str!("assets/page.js")))
        .route(
            "/idiomorph.js",
            asset("text/javascript", include_str!("assets/vendor/idiomorph.js")),
        )
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .merge(api_paths)
        .layer(from_fn(guard::add_security_headers))
        .layer(DefaultBodyLimit::max(4 * KIB))
        .with_state(site)
}

async fn serve_connection(peer: Peer, routes: Router) -> hyper::Result<()> {
    let routes = tower::ServiceExt::map_request(
        routes,
        move |mut request: http::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(peer.address);
            request
        },
    );
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .serve_connection(TokioIo::new(peer.socket), TowerToHyperService::new(routes))
    );
    tokio::select! {
        ended = connection.as_mut() => return ended,
        _ = tokio::time::timeout(MAX_CONNECTION_AGE, peer.closing.cancelled()) => connection.as_mut().graceful_shutdown(),
    }
    tokio::time::timeout(MAX_CONNECTION_AGE, connection).await.unwrap_or(Ok(()))
}
