# A VM on the network of the EPG Prod/shop/web, attached to the AAEP OCP_AAEP.
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: web-1
  namespace: shop
spec:
  runStrategy: Always
  template:
    spec:
      domain:
        memory:
          guest: 2Gi
        devices:
          disks:
            - name: root
              disk:
                bus: virtio
          interfaces:
            - name: web
              bridge: {}
      networks:
        - name: web
          multus:
            # vmm-lite resolve web -n shop
            networkName: shop/prod-shop-web-1a3d895e205053a7
      volumes:
        - name: root
          persistentVolumeClaim:
            claimName: web-1-root
