# Removes Flux on `terraform destroy`. It needs `teardown` on the PATH, and nothing in the cluster.
terraform {
  required_version = ">= 1.4"
}

variable "kubeconfig" {
  description = "The path of the cluster's kubeconfig."
  type        = string
}

resource "terraform_data" "flux_teardown" {
  # Name what installs Flux here, so that this step is destroyed before it:
  # depends_on = [flux_bootstrap_git.this]

  # A destroy provisioner may read only its own resource. A change of input replaces nothing.
  input = var.kubeconfig

  # Any exit code but 0 stops the destroy, and the next destroy resumes the teardown.
  provisioner "local-exec" {
    when        = destroy
    working_dir = path.module
    command     = "teardown run -f request.yaml --yes --timeout 15m"
    environment = { KUBECONFIG = abspath(self.input) }
  }
}
