version: v2
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
    - COMMENT_FIELD
    - COMMENT_ENUM_VALUE
  except:
    # The services are named DelayQueue and Admin.
    - SERVICE_SUFFIX
breaking:
  use:
    - FILE
