
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Setting {
    pub name: String,
    pub value: String,
}
