//! The daemons that wait on this server, and which nodes have an order anywhere.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cm_api::{Certificate, Code, Order};
use cm_catalog::NodeName;
use tokio::sync::watch;

use crate::error::ApiError;
use crate::store::OpenOrders;

pub struct DaemonConnections {
    most: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open: OpenOrders,
    /// A node may have several connections: one that broke counts until its time is up.
    waiting: HashMap<NodeName, (Arc<Certificate>, watch::Sender<()>)>,
}

/// A daemon counts as waiting until this is dropped.
pub struct WaitingDaemon<'a> {
    connections: &'a DaemonConnections,
    node: &'a NodeName,
    wake: Option<watch::Receiver<()>>,
}

impl DaemonConnections {
    /// Idle daemons get only a part of the `connections`, so that runs always find one.
    pub fn new(connections: usize, open: OpenOrders) -> Self {
        Self { most: connections / 4 * 3, state: Mutex::new(State { open, ..State::default() }) }
    }

    pub fn connect<'a>(
        &'a self,
        node: &'a NodeName,
        certificate: Arc<Certificate>,
    ) -> Result<WaitingDaemon<'a>, ApiError> {
        let mut state = self.state();
        if state.waiting.len() >= self.most && !state.waiting.contains_key(node) {
            let message = format!("the server holds {} daemons, which is its limit", self.most);
            return Err(ApiError::new(Code::Unavailable, message));
        }
        let entry = state.waiting.entry(node.clone());
        let entry = entry.or_insert_with(|| (certificate.clone(), watch::Sender::new(())));
        entry.0 = certificate;
        Ok(WaitingDaemon { connections: self, node, wake: Some(entry.1.subscribe()) })
    }

    /// Wakes the daemons that are offered an order.
    pub fn update(&self, open: OpenOrders) {
        let mut state = self.state();
        let offered = open.offered.keys().filter_map(|node| state.waiting.get(node));
        offered.for_each(|(_, wake)| wake.send_replace(()));
        state.open = open;
    }

    pub fn wake_where(&self, is_meant: impl Fn(&Certificate) -> bool) {
        let state = self.state();
        let meant = state.waiting.values().filter(|(certificate, _)| is_meant(certificate));
        meant.for_each(|(_, wake)| wake.send_replace(()));
    }

    pub fn connected(&self) -> usize {
        self.state().waiting.len()
    }

    pub fn offer(&self, node: &NodeName) -> Option<Order> {
        self.state().open.offered.get(node).copied()
    }

    pub fn is_running(&self, node: &NodeName) -> bool {
        self.state().open.running.contains(node)
    }

    pub fn has_open_orders(&self) -> bool {
        let open = &self.state().open;
        !(open.offered.is_empty() && open.running.is_empty())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl WaitingDaemon<'_> {
    pub async fn woken(&mut self) {
        if let Some(wake) = &mut self.wake {
            // The sender stays in `waiting` for as long as it has a receiver.
            let _ = wake.changed().await;
        }
    }
}

impl Drop for WaitingDaemon<'_> {
    fn drop(&mut self) {
        let mut state = self.connections.state();
        self.wake = None;
        if state.waiting.get(self.node).is_some_and(|(_, wake)| wake.is_closed()) {
            state.waiting.remove(self.node);
        }
    }
}
