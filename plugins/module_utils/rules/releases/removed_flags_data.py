"""What each minor version of Kubernetes is the first to refuse, by the minor's number. Later ones refuse it too.

The rows of 1.25 and of 1.29 to 1.34 are answers of the real programs. No program was at hand for the others:

- 1.26 to 1.28 are from the release notes, and from the source as MicroShift vendors it. The programs of 1.29 confirm
  that each name is refused, but not since when.
- 1.35 and 1.36 are from the same two sources.
- 1.37 is from the draft of its release notes, and from the source of 29 July 2026, before the release.
"""

NEWEST = 37

# tests/tools/removed_flags.py rewrites all that follows.
FLAGS = {
    "kubelet": {
        25: "experimental-kernel-memcg-notification",
        26: """
            add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output
            skip-headers skip-log-headers stderrthreshold
        """,
        27: "container-runtime master-service-namespace",
        30: "azure-container-registry-config",
        31: "iptables-drop-bit iptables-masquerade-bit keep-terminated-pod-volumes",
        34: "cloud-config register-schedulable",
        35: "pod-infra-container-image",
        37: """
            application-metrics-count-limit boot-id-file container-hints containerd containerd-namespace
            enable-load-reader event-storage-age-limit event-storage-event-limit global-housekeeping-interval
            log-cadvisor-usage machine-id-file storage-driver-buffer-duration storage-driver-db storage-driver-host
            storage-driver-password storage-driver-secure storage-driver-table storage-driver-user
        """,
    },
    "kube-apiserver": {
        25: "service-account-api-audiences",
        26: """
            add-dir-header alsologtostderr identity-lease-duration-seconds identity-lease-renew-interval-seconds
            log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output skip-headers skip-log-headers
            stderrthreshold
        """,
        27: "master-service-namespace",
        31: "cloud-provider-gce-l7lb-src-cidrs cloud-provider-gce-lb-src-cidrs",
        33: "cloud-config cloud-provider",
    },
    "kube-controller-manager": {
        25: "deleting-pods-burst deleting-pods-qps experimental-cluster-signing-duration register-retry-count",
        26: """
            add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output
            skip-headers skip-log-headers stderrthreshold
        """,
        27: "enable-taint-manager pod-eviction-timeout",
        31: """
            cloud-provider-gce-lb-src-cidrs horizontal-pod-autoscaler-downscale-delay
            horizontal-pod-autoscaler-upscale-delay volume-host-allow-local-loopback volume-host-cidr-denylist
        """,
        37: "concurrent-service-syncs",
    },
    "kube-scheduler": {
        26: """
            add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output
            skip-headers skip-log-headers stderrthreshold
        """,
        28: "lock-object-name lock-object-namespace",
    },
    "kube-proxy": {
        26: """
            add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output
            skip-headers skip-log-headers stderrthreshold udp-timeout
        """,
        31: "proxy-port-range",
    },
}
ADMISSION_PLUGINS = {
    25: "PodSecurityPolicy",
    30: "SecurityContextDeny",
    31: "PersistentVolumeLabel",
    37: "PodGroupWorkloadExists",
}
GATES = {
    25: """
        CSIServiceAccountToken CSIVolumeFSGroupPolicy ConfigurableFSGroupPolicy EndpointSlice EndpointSliceNodeName
        EndpointSliceProxying GenericEphemeralVolume IngressClassNamespacedParams PodDisruptionBudget TTLAfterFinished
        WindowsEndpointSliceProxying
    """,
    26: """
        CSIMigrationOpenStack CSRDuration DefaultPodTopologySpread DynamicKubeletConfig IndexedJob NonPreemptingPriority
        PodAffinityNamespaceSelector PodOverhead PreferNominatedNode ServiceLBNodePortControl ServiceLoadBalancerClass
        SuspendJob
    """,
    27: """
        CSIInlineVolume CSIMigration CSIMigrationAWS CSIMigrationAzureDisk ControllerManagerLeaderMigration
        DaemonSetUpdateSurge EphemeralContainers ExpandCSIVolumes ExpandInUsePersistentVolumes ExpandPersistentVolumes
        IPv6DualStack IdentifyPodOS LocalStorageCapacityIsolation NetworkPolicyEndPort StatefulSetMinReadySeconds
    """,
    28: """
        AdvancedAuditing CSIMigrationGCE CSIStorageCapacity DelegateFSGroupToCSIDriver DevicePlugins
        DisableAcceleratorUsageMetrics DryRun EndpointSliceTerminatingCondition KubeletCredentialProviders
        MixedProtocolLBService NetworkPolicyStatus PodHasNetworkCondition PodSecurity ServiceIPStaticSubrange
        ServiceInternalTrafficPolicy UserNamespacesStatelessPodsSupport WindowsHostProcessContainers
    """,
    29: """
        CSIMigrationvSphere CronJobTimeZone DownwardAPIHugePages GRPCContainerProbe JobMutableNodeSchedulingDirectives
        JobTrackingWithFinalizers LegacyServiceAccountTokenNoAutoGeneration MultiCIDRRangeAllocator OpenAPIV3
        ProbeTerminationGracePeriod RetroactiveDefaultStorageClass SeccompDefault TopologyManager
    """,
    30: """
        APISelfSubjectReview CSIMigrationAzureFile ExpandedDNSConfig ExperimentalHostUserNamespaceDefaulting
        IPTablesOwnershipCleanup KubeletPodResources KubeletPodResourcesGetAllocatable LegacyServiceAccountTokenTracking
        MinimizeIPTablesRestore ProxyTerminatingEndpoints RemoveSelfLink SecurityContextDeny
    """,
    31: """
        APIPriorityAndFairness CSIMigrationRBD CSINodeExpandSecret ConsistentHTTPGetHandlers
        CustomResourceValidationExpressions DefaultHostNetworkHostPortsInPodTemplates InTreePluginAWSUnregister
        InTreePluginAzureDiskUnregister InTreePluginAzureFileUnregister InTreePluginGCEUnregister
        InTreePluginOpenStackUnregister InTreePluginRBDUnregister InTreePluginvSphereUnregister JobReadyPods
        ReadWriteOncePod ServiceNodePortStaticSubrange SkipReadOnlyValidationGCE
    """,
    32: """
        CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF
        LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction
        NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply ServerSideFieldValidation StableLoadBalancerNodeSet
        ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares
    """,
    33: """
        APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields CPUManager
        DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption JobPodFailurePolicy
        KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime
        RemainingItemCount VolumeCapacityPriority WatchBookmark
    """,
    34: """
        DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions StatefulSetStartOrdinal
    """,
    35: """
        AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode PodIndexLabel
        ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StrictCostEnforcementForVAP
        StrictCostEnforcementForWebhooks UserNamespacesPodSecurityStandards
    """,
    36: """
        CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus
        InTreePluginPortworxUnregister MemoryManager ServiceTrafficDistribution StructuredAuthorizationConfiguration
        TopologyAwareHints WatchFromStorageWithoutResourceVersion
    """,
    37: """
        APIServerTracing AnonymousAuthConfigurableEndpoints AnyVolumeDataSource AuthorizeNodeWithSelectors
        AuthorizeWithSelectors BtreeWatchCache ConsistentListFromCache GangScheduling JobBackoffLimitPerIndex
        JobPodReplacementPolicy JobSuccessPolicy LogarithmicScaleDown OrderedNamespaceDeletion PodLifecycleSleepAction
        PodLifecycleSleepActionAllowZero PreventStaticPodAPIReferences RelaxedDNSSearchValidation
        ResilientWatchCacheInitialization RetryGenerateName SchedulerQueueingHints SidecarContainers
        StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration
        WorkloadAwarePreemption
    """,
}
LOCKED_TO_TRUE = {
    25: """
        CSIInlineVolume CSIMigration CSIMigrationAWS CSIMigrationAzureDisk CSIMigrationGCE DaemonSetUpdateSurge
        DisableAcceleratorUsageMetrics EphemeralContainers IdentifyPodOS LocalStorageCapacityIsolation
        NetworkPolicyEndPort PodSecurity StatefulSetMinReadySeconds
    """,
    26: """
        CPUManager DelegateFSGroupToCSIDriver DevicePlugins DryRun EndpointSliceTerminatingCondition
        JobTrackingWithFinalizers KubeletCredentialProviders MixedProtocolLBService ServerSideApply
        ServiceIPStaticSubrange ServiceInternalTrafficPolicy WindowsHostProcessContainers
    """,
    27: """
        AdvancedAuditing CSIMigrationAzureFile CSIMigrationvSphere CronJobTimeZone DownwardAPIHugePages
        GRPCContainerProbe JobMutableNodeSchedulingDirectives LegacyServiceAccountTokenNoAutoGeneration OpenAPIV3
        SeccompDefault ServerSideFieldValidation TopologyManager
    """,
    28: """
        APISelfSubjectReview ExpandedDNSConfig IPTablesOwnershipCleanup KubeletPodResources
        KubeletPodResourcesGetAllocatable LegacyServiceAccountTokenTracking MinimizeIPTablesRestore
        NodeOutOfServiceVolumeDetach ProbeTerminationGracePeriod ProxyTerminatingEndpoints
    """,
    29: """
        APIListChunking APIPriorityAndFairness CSINodeExpandSecret CustomResourceValidationExpressions JobReadyPods
        KMSv2 KMSv2KDF ReadWriteOncePod RemainingItemCount ServiceNodePortStaticSubrange
    """,
    30: """
        AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint CloudDualStackNodeIPs ConsistentHTTPGetHandlers
        HPAContainerMetrics LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread
        NewVolumeManagerReconstruction PodHostIPs PodSchedulingReadiness StableLoadBalancerNodeSet
        ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares
    """,
    31: """
        AppArmor AppArmorFields DevicePluginCDIDevices DisableCloudProviders DisableKubeletCloudCredentialProviders
        ElasticIndexedJob JobPodFailurePolicy KubeProxyDrainingTerminatingNodes LogarithmicScaleDown
        PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime PodDisruptionConditions
        StatefulSetStartOrdinal
    """,
    32: """
        ComponentSLIs CronJobsScheduledAnnotation CustomResourceFieldSelectors LoadBalancerIPMode MemoryManager
        PodIndexLabel RetryGenerateName ServiceAccountTokenJTI ServiceAccountTokenNodeBindingValidation
        ServiceAccountTokenPodNodeInfo SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StrictCostEnforcementForVAP
        StrictCostEnforcementForWebhooks StructuredAuthorizationConfiguration
    """,
    33: """
        AnyVolumeDataSource BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting CSIMigrationPortworx
        HonorPVReclaimPolicy JobBackoffLimitPerIndex JobSuccessPolicy MatchLabelKeysInPodAffinity NFTablesProxyMode
        NodeInclusionPolicyInPodTopologySpread RecursiveReadOnlyMounts ServiceAccountTokenNodeBinding
        ServiceTrafficDistribution SidecarContainers TopologyAwareHints
    """,
    34: """
        APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors AuthorizeWithSelectors
        ConsistentListFromCache JobPodReplacementPolicy KubeletCgroupDriverFromCRI KubeletTracing
        MultiCIDRServiceAllocator NodeSwap OrderedNamespaceDeletion PodLifecycleSleepAction
        PodLifecycleSleepActionAllowZero ProbeHostPodSecurityStandards RecoverVolumeExpansionFailure
        RelaxedDNSSearchValidation RelaxedEnvironmentVariableValidation ResilientWatchCacheInitialization
        SchedulerQueueingHints SeparateTaintEvictionController StreamingCollectionEncodingToJSON
        StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration WinDSR WinOverlay
    """,
    35: """
        AggregatedDiscoveryRemoveBetaType DisableAllocatorDualWrite DynamicResourceAllocation ExecProbeTimeout
        ImageMaximumGCAge InPlacePodVerticalScaling JobManagedBy PodObservedGenerationTracking
        PreferSameTrafficDistribution SupplementalGroupsPolicy SystemdWatchdog
    """,
    36: """
        CSIServiceAccountTokenSecrets DRAAdminAccess DeclarativeValidation DisableNodeKubeProxyVersion
        ExternalServiceAccountTokenSigner ImageVolume InOrderInformers KubeletFineGrainedAuthz KubeletPSI
        KubeletPodResourcesDynamicResources KubeletPodResourcesGet MutableCSINodeAllocatableCount NodeLogQuery
        ProcMountType SELinuxChangePolicy SELinuxMountReadWriteOncePod TopologyManagerPolicyOptions
        UserNamespacesSupport VolumeAttributesClass
    """,
    37: """
        DRAExtendedResource DRAPrioritizedList DRAResourceClaimDeviceStatus DisableCPUQuotaWithExclusiveCPUs
        HPAConfigurableTolerance HostnameOverride InPlacePodVerticalScalingInitContainers NodeDeclaredFeatures
        PLEGOnDemandRelist PodReadyToStartContainersCondition RelaxedServiceNameValidation
        WatchCacheInitializationPostStartHook
    """,
}
LOCKED_TO_FALSE = {
    28: "ExperimentalHostUserNamespaceDefaulting",
    32: "AllowServiceLBStatusOnNonLB",
    33: "WatchFromStorageWithoutResourceVersion",
    35: "AllowOverwriteTerminationGracePeriodSeconds",
    36: "GitRepoVolumeDriver SeparateCacheWatchRPC",
    37: "DeclarativeValidationTakeover",
}
