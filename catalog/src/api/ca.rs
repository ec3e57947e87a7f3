//! The CA's messages.

use serde::{Deserialize, Serialize};

/// `GET /v1/nodes/NAME/enrolment`.
#[derive(Debug, Serialize, Deserialize)]
pub struct NameInUse {
    /// The name has a certificate that is not revoked, so no other host can take it.
    pub enrolled: bool,
}
