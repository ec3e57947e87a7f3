//! The connection to systemd, made on first use and again whenever it breaks.
//!
//! The connection goes through the system bus. Where that is missing or has lost systemd, root uses
//! systemd's own socket, as `systemctl` does.
//!
//! Invariant: every call has a deadline. There are no proxies, so no property is ever cached.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::wire::{DynamicType, OwnedVariant, Type};
use zbus::{Connection, DBusError, Message};

use crate::error::{Error, Result};
use crate::runtime::Runtime;

pub(super) const SYSTEMD: &str = "org.freedesktop.systemd1";
pub(super) const MANAGER: &str = "org.freedesktop.systemd1.Manager";
pub(super) const MANAGER_PATH: &str = "/org/freedesktop/systemd1";
pub(super) const PROPERTIES: &str = "org.freedesktop.DBus.Properties";

/// A reload of systemd is the slowest call, and its generators may take 90 seconds.
const CALL_LIMIT: Duration = Duration::from_secs(120);
const CONNECT_LIMIT: Duration = Duration::from_secs(25);
/// How long systemd or the bus may be away while one of them is executed anew.
const AWAY_LIMIT: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(100);

/// The fields drop in this order, and the connection needs its runtime to the end.
#[derive(Default)]
pub(crate) struct Bus {
    connection: RefCell<Option<Connection>>,
    runtime: OnceCell<Runtime>,
    /// Whether systemd has answered yet. Until it has there is nothing to wait for, so a failure is
    /// final at once.
    has_answered: Cell<bool>,
    /// True if systemd's own socket is tried first. It is set once the system bus has failed to
    /// reach systemd.
    avoids_system_bus: Cell<bool>,
}

#[derive(Debug)]
pub(super) enum Fault {
    /// systemd answered with this error name and text.
    Refused {
        name: String,
        text: String,
    },
    /// systemd cannot be reached, and may be back in a moment.
    Away(String),
    TimedOut,
}

impl Fault {
    pub fn is(&self, names: &[&str]) -> bool {
        matches!(self, Self::Refused { name, .. } if names.contains(&name.as_str()))
    }
}

impl From<zbus::Error> for Fault {
    fn from(error: zbus::Error) -> Self {
        let (name, text) = match error {
            zbus::Error::MethodError(name, text, _) => (name.to_string(), text),
            // zbus gives the errors that D-Bus itself defines a type of their own.
            zbus::Error::FDO(error) => {
                (error.name().to_string(), error.description().map(Into::into))
            }
            _ => return Self::Away(error.to_string()),
        };
        let name = name.rsplit('.').next().unwrap_or_default().to_owned();
        let text = text.unwrap_or_else(|| name.clone());
        match name.as_str() {
            "NoReply" | "Disconnected" | "ServiceUnknown" | "NameHasNoOwner" | "ChildExited" => {
                Self::Away(text)
            }
            _ => Self::Refused { name, text },
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(match fault {
            Fault::Refused { ref text, .. }
                if fault.is(&["AccessDenied", "InteractiveAuthorizationRequired"]) =>
            {
                format!("systemd refused, since this needs root: {text}")
            }
            Fault::Refused { text, .. } => format!("systemd refused: {text}"),
            Fault::Away(why) => format!("cannot reach systemd: {why}"),
            Fault::TimedOut => "systemd did not answer in time".into(),
        })
    }
}

impl Bus {
    /// For a caller that a stuck system bus must not hold up. The system bus is used only if
    /// systemd's own socket cannot be, as by a user other than root.
    pub(crate) fn avoiding_system_bus() -> Self {
        Self { avoids_system_bus: Cell::new(true), ..Self::default() }
    }

    /// Runs `work` on the connection, which is dropped if it turns out to be broken.
    pub(super) fn with<T>(
        &self,
        work: impl AsyncFnOnce(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let runtime = match self.runtime.get() {
            Some(runtime) => runtime,
            None => {
                let built = Runtime::new().map_err(|error| Fault::Away(error.to_string()))?;
                self.runtime.get_or_init(|| built)
            }
        };
        runtime.block_on(async {
            let connection = match self.connection.take() {
                Some(connection) => connection,
                None => connect(self.avoids_system_bus.get()).await?,
            };
            let result = work(&connection).await;
            if matches!(result, Ok(_) | Err(Fault::Refused { .. })) {
                self.has_answered.set(true);
                // systemd sends all its signals down a direct connection, and holds back those of
                // other clients while they lie unread. So such a connection is not left open.
                self.connection.replace(Some(connection).filter(Connection::is_bus));
            }
            result
        })
    }

    /// Makes a call, and repeats it while systemd is away. The call must be safe to make twice.
    fn retried<R>(
        &self,
        path: &str,
        interface: &str,
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Result<R, Fault>
    where
        R: DeserializeOwned + Type,
    {
        let started = Instant::now();
        loop {
            let result = self.with(async |connection| {
                Ok(call(connection, path, interface, method, body).await?.body().deserialize()?)
            });
            match result {
                Err(Fault::Away(_)) if !self.avoids_system_bus.replace(true) => {}
                Err(Fault::Away(_))
                    if self.has_answered.get() && started.elapsed() < AWAY_LIMIT =>
                {
                    std::thread::sleep(RETRY);
                }
                Err(Fault::Away(_) | Fault::TimedOut) => {
                    self.has_answered.set(false);
                    return result;
                }
                _ => return result,
            }
        }
    }

    /// Calls a method of the manager that may be called twice.
    pub(super) fn manager<R>(
        &self,
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Result<R, Fault>
    where
        R: DeserializeOwned + Type,
    {
        self.retried(MANAGER_PATH, MANAGER, method, body)
    }

    /// Reads a property. `interface` is the last part of its name, such as `Unit`.
    pub(super) fn property<T>(&self, path: &str, interface: &str, name: &str) -> Result<T, Fault>
    where
        T: TryFrom<OwnedVariant>,
    {
        let body = (format!("{SYSTEMD}.{interface}"), name);
        let value: OwnedVariant = self.retried(path, PROPERTIES, "Get", &body)?;
        T::try_from(value).map_err(|_| Fault::Refused {
            name: String::new(),
            text: format!("its property {name} has an unknown form"),
        })
    }
}

/// Connects by either way. If both fail, the error is that of the system bus, which is the one way
/// that is open to every user.
pub(super) async fn connect(avoids_system_bus: bool) -> Result<Connection, Fault> {
    let system_bus = || within(CONNECT_LIMIT, Connection::system());
    let direct = || within(CONNECT_LIMIT, super::direct::connect());
    if avoids_system_bus && let Ok(connection) = direct().await {
        return Ok(connection);
    }
    match system_bus().await {
        Err(fault) => direct().await.map_err(|_| fault),
        connected => connected,
    }
}

pub(super) async fn call(
    connection: &Connection,
    path: &str,
    interface: &str,
    method: &str,
    body: &(impl Serialize + DynamicType),
) -> Result<Message, Fault> {
    let reply = connection.call_method(Some(SYSTEMD), path, Some(interface), method, body);
    within(CALL_LIMIT, reply).await
}

pub(super) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = zbus::Result<T>>,
) -> Result<T, Fault> {
    Ok(tokio::time::timeout(limit, work).await.map_err(|_| Fault::TimedOut)??)
}

/// The new value of a property, from a `PropertiesChanged` signal that has it.
pub(super) fn changed_property<T: TryFrom<OwnedVariant>>(
    signal: &Message,
    name: &str,
) -> Option<T> {
    type Changed = (String, HashMap<String, OwnedVariant>, Vec<String>);
    let (_, mut changed, _) = signal.body().deserialize::<Changed>().ok()?;
    changed.remove(name)?.try_into().ok()
}
