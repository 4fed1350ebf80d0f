fn main() {
    for (file, crd) in teardown::api::crds() {
        std::fs::write(format!("crds/{file}"), serde_saphyr::to_string(&crd).unwrap()).unwrap();
    }
}
