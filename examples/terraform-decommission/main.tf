# Empties a cluster on `terraform destroy`, before the cluster itself goes. It needs `teardown` on the PATH.
terraform {
  required_version = ">= 1.4"
}

variable "kubeconfig" {
  description = "The path of the cluster's kubeconfig."
  type        = string
}

variable "context" {
  description = "The cluster's context in that file."
  type        = string
}

resource "terraform_data" "decommission" {
  # Name the cluster, its nodes and its add-ons here, so that this step is destroyed before them:
  # depends_on = [module.eks, helm_release.karpenter, helm_release.load_balancer_controller]

  # A destroy provisioner may read only its own resource. A change of input replaces nothing.
  input = { kubeconfig = var.kubeconfig, context = var.context }

  # Any exit code but 0 stops the destroy, and the next destroy resumes the teardown. Terraform runs this
  # on a replacement too, so never taint this resource.
  provisioner "local-exec" {
    when        = destroy
    command     = "teardown decommission --context \"$CONTEXT\" --yes --timeout 1h"
    environment = { KUBECONFIG = abspath(self.input.kubeconfig), CONTEXT = self.input.context }
  }
}
