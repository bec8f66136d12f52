apiVersion: v2
name: holdfast
description: An external node classifier for Puppet and Salt that gives the same answer every time
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">= 1.27.0-0"
