pub size: i32,
#[serde(skip_serializing_if = "Option::is_none")]
pub image: Option<String>,
#[serde(default, skip_serializing_if = "Vec::is_empty")]
pub settings: Vec<Setting>,
