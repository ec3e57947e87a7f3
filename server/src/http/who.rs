//! Who may call a route.

use cm_api::Role;

#[derive(Clone, Copy)]
pub enum Who {
    Anyone,
    /// Anyone may call, and with no limit on the rate: a load balancer must always get its answer.
    Monitors,
    /// No certificate is needed, and the handler succeeds only with a token or a secret.
    Bearers,
    /// No certificate is needed, and the handler asks for a dashboard session.
    Browsers,
    Holders(&'static [Role]),
}

pub const ANYONE: Who = Who::Anyone;
pub const MONITORS: Who = Who::Monitors;
pub const BEARERS: Who = Who::Bearers;
pub const BROWSERS: Who = Who::Browsers;
pub const NODES: Who = Who::Holders(&[Role::Node]);
pub const ADMINS: Who = Who::Holders(&[Role::Admin]);
pub const OPERATORS: Who = Who::Holders(&[Role::Admin, Role::Operator]);
pub const READERS: Who = Who::Holders(&[Role::Admin, Role::Operator, Role::ReadOnly]);
/// The handler must keep a provisioner within its scope.
pub const PROVISIONERS: Who = Who::Holders(&[Role::Admin, Role::Operator, Role::Provisioner]);
pub const PUBLISHERS: Who = Who::Holders(&[Role::Admin, Role::Publisher]);
pub const MODULE_READERS: Who =
    Who::Holders(&[Role::Admin, Role::Operator, Role::ReadOnly, Role::Publisher]);
pub const CLIENTS: Who = Who::Holders(&[
    Role::Node,
    Role::Admin,
    Role::Operator,
    Role::ReadOnly,
    Role::Publisher,
    Role::Provisioner,
]);
