# Argo CD does not read the conditions of kinds that it does not know. This teaches it:
#   kubectl -n argocd patch configmap argocd-cm --patch-file health-check.yaml
data:
  resource.customizations.health.teardown.dev_TeardownRequest: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local health = "Progressing"
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" then
        if condition.type == "Stalled" then
          return {status = "Degraded", message = condition.message}
        elseif condition.type == "Ready" then
          health = "Healthy"
        elseif condition.type == "Reconciling" and condition.reason == "Suspended" then
          health = "Suspended"
        end
      end
    end
    return {status = health, message = status.message}
