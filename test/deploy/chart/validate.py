"""Reads a JSON list of Kubernetes objects, and prints one of what the official client's models find wrong in each."""

import json
import sys

from kubernetes.client import models
from pydantic import ValidationError


def faults_of(manifest):
    version = manifest["apiVersion"].split("/")[-1]
    try:
        getattr(models, version.capitalize() + manifest["kind"]).model_validate(manifest)
    except ValidationError as error:
        return [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
    return []


print(json.dumps([faults_of(manifest) for manifest in json.load(sys.stdin)]))
