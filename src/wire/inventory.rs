//! The fleet, for service discovery.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InventoryFormat {
    Prometheus,
}

#[derive(Debug, Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Discovery {
    #[param(inline)]
    pub format: InventoryFormat,
    /// A rule. Left out, every node matches. Destroyed machines never do.
    #[serde(alias = "rule")]
    pub query: Option<String>,
    /// Further paths to make labels of, separated by commas.
    pub columns: Option<String>,
    /// The targets' port. Default: 9100.
    #[param(value_type = Option<u16>, minimum = 1, maximum = 65535)]
    pub port: Option<NonZeroU16>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct TargetGroup {
    /// One `name:port`.
    pub targets: Vec<String>,
    /// Each name starts with `__meta_holdfast_`.
    pub labels: BTreeMap<String, String>,
}
