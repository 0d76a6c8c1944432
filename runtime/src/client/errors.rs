/// An error and its causes. kube shows an API error three times over, so that is given just once.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    let mut causes = Vec::new();
    for cause in error.chain() {
        if let Some(kube::Error::Api(status)) = cause.downcast_ref() {
            causes.push(status.message.clone());
            break;
        }
        // This one only repeats its cause.
        if !matches!(cause.downcast_ref(), Some(kube::Error::Service(_))) {
            causes.push(cause.to_string());
        }
    }
    causes.join(": ")
}
